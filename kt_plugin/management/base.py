"""What every command shares."""

import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError, ProgrammingError

from kt_plugin.errors import KTError
from kt_plugin.models import Attempt, sql


class KTCommand(BaseCommand):
    """Shows a refusal as its message, with no traceback."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except KTError as error:
            raise CommandError(str(error)) from error
        except (OperationalError, ProgrammingError) as error:
            if Attempt._meta.db_table in sql.connection().introspection.table_names():
                raise
            raise CommandError("kt_plugin's tables are missing. Run: python manage.py migrate") from error
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
