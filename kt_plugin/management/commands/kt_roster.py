from argparse import ArgumentParser
from typing import Any

from kt_plugin.management import importing
from kt_plugin.management.base import KTCommand
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.rosters import import_roster


class Command(KTCommand):
    help = "Enrol the students of a class list, and bring their names up to date."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="CSV, TSV, gzip or Excel; - for standard input")
        importing.add_file_arguments(parser)
        parser.add_argument("--section", metavar="NAME", default="", help="only the students of this section")
        parser.add_argument("--deactivate-unlisted", action="store_true", help="make everyone else inactive")
        parser.add_argument("--reactivate", action="store_true", help="make the listed students active")
        importing.add_student_arguments(parser)

    def handle(self, *args: Any, file: str, course: str, dry_run: bool, **options: Any) -> None:
        report = importing.reporter(course, self.stdout.write)
        outcome = import_roster(importing.source(file), course, Choices.from_arguments(options), dry_run=dry_run)
        report(outcome)
