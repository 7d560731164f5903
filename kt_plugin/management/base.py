"""What every command shares."""

import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from django.core.management.base import BaseCommand, CommandError, OutputWrapper
from django.db import OperationalError, ProgrammingError

from kt_plugin.errors import KTError
from kt_plugin.models import Attempt, sql

# What a terminal would obey, or would reorder a line for.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class PlainOutput(OutputWrapper):
    """Keys and names are users' text."""

    def write(self, msg: str = "", style_func: Any = None, ending: str | None = None) -> None:  # type: ignore[override]
        super().write(printable(msg), style_func, ending)


class KTCommand(BaseCommand):
    """Shows a refusal as its message, with no traceback."""

    def write_file(self, pieces: Iterable[str]) -> None:
        """A file's text must stay exactly as it is, unless it is going to a terminal."""
        for text in pieces:
            shown = printable(text.replace("\r\n", "\n")) if self.stdout.isatty() else text
            OutputWrapper.write(self.stdout, shown, ending="")

    def execute(self, *args: Any, stdout: Any = None, stderr: Any = None, **options: Any) -> Any:
        self.stdout, self.stderr = PlainOutput(stdout or self.stdout._out), PlainOutput(stderr or self.stderr._out)
        self.stderr.style_func = self.style.ERROR
        try:
            return super().execute(*args, **options)
        except KTError as error:
            raise CommandError(printable(str(error))) from error
        except (OperationalError, ProgrammingError) as error:
            if Attempt._meta.db_table in sql.connection().introspection.table_names():
                raise
            raise CommandError("kt_plugin's tables are missing. Run: python manage.py migrate") from error
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
