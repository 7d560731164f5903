"""What every command shares."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from kt_plugin.errors import KTError


class KTCommand(BaseCommand):
    """Shows a refusal as its message, with no traceback."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except KTError as error:
            raise CommandError(str(error)) from error
