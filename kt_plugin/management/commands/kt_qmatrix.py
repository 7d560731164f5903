from argparse import ArgumentParser
from typing import Any

from kt_plugin.management import importing
from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.reports.qmatrix import qmatrix_text
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.qmatrix import import_qmatrix


class Command(KTCommand):
    help = "Tag problems from a table of problems and skills or, with no file, write that table to standard output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", help="CSV, TSV, gzip or Excel; - for standard input")
        importing.add_file_arguments(parser)
        parser.add_argument("--quiz", metavar="NAME", help="the quiz whose questions the file numbers")
        parser.add_argument("--add", action="store_true", help="only add skills, and drop none")
        parser.add_argument("--replace", action="store_true", help="also drop the skills that a grid has no column for")
        parser.add_argument("--wide", action="store_true", help="write a column for each skill")

    def handle(self, *args: Any, file: str | None, course: str, dry_run: bool, wide: bool, **options: Any) -> None:
        if file is None:
            self.write_file(qmatrix_text(find_course(course), wide=wide))
        else:
            report = importing.reporter(course, self.stdout.write)
            outcome = import_qmatrix(importing.source(file), course, Choices.from_arguments(options), dry_run=dry_run)
            report(outcome)
