from argparse import ArgumentParser
from typing import Any

from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.reports.exports import EXPORTS, csv_text


class Command(KTCommand):
    help = "Write a course's records to standard output as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=EXPORTS)
        parser.add_argument("--course", metavar="KEY", required=True)

    def handle(self, *args: Any, kind: str, course: str, **options: Any) -> None:
        self.write_file(csv_text(EXPORTS[kind](find_course(course))))
