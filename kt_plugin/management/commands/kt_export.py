from argparse import ArgumentParser
from datetime import time
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.reports.classroom import count_undated, cutoff_for
from kt_plugin.reports.exports import EXPORTS, csv_text


class Command(KTCommand):
    help = "Write a course's records to standard output as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=EXPORTS)
        parser.add_argument("--course", metavar="KEY", required=True)
        parser.add_argument("--at", metavar="DATE", help="Count only the answers up to the end of this day, or time.")
        parser.add_argument("--since", metavar="DATE", help="For changes: the first day of the later period.")

    def handle(self, *args: Any, kind: str, course: str, **options: Any) -> None:
        found = find_course(course)
        at, since = cutoff_for(found, options["at"], "--at"), cutoff_for(found, options["since"], "--since", time.min)
        if since and kind != "changes":
            raise CommandError("--since is only for changes.")
        if since and at and since > at:
            raise CommandError("--since is later than --at.")
        if (at or kind == "changes") and (undated := count_undated(found)):
            self.stderr.write(f"Answers with no date are left out: {undated}.")
        self.write_file(csv_text(EXPORTS[kind](found, at, **({"since": since} if since else {}))))
