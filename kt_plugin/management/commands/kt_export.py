from argparse import ArgumentParser
from datetime import time
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.reports import gradebook
from kt_plugin.reports.classroom import count_undated, cutoff_for
from kt_plugin.reports.exports import EXPORTS, csv_text

ONLY_FOR = {"since": "changes", "by": "gradebook", "layout": "gradebook"}


class Command(KTCommand):
    help = "Write a course's records to standard output as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=EXPORTS)
        parser.add_argument("--course", metavar="KEY", required=True)
        parser.add_argument("--at", metavar="DATE", help="count only the answers up to the end of this day, or time")
        parser.add_argument("--since", metavar="DATE", help="for changes, the first day of the later period")
        parser.add_argument("--by", choices=gradebook.COLUMNS, help="a gradebook's columns (default: skill)")
        parser.add_argument("--layout", choices=gradebook.LAYOUTS, help="whose gradebook it is for (default: plain)")

    def handle(self, *args: Any, kind: str, course: str, **options: Any) -> None:
        found, chosen = find_course(course), {name: options[name] for name in ONLY_FOR if options[name] is not None}
        for name in (name for name in chosen if ONLY_FOR[name] != kind):
            raise CommandError(f"--{name} is only for {ONLY_FOR[name]}.")
        at = cutoff_for(found, options["at"], "--at")
        if since := cutoff_for(found, options["since"], "--since", time.min):
            chosen["since"] = since
        if since and at and since > at:
            raise CommandError("--since is later than --at.")
        if (at or kind == "changes") and (undated := count_undated(found)):
            self.stderr.write(f"Answers with no date are left out: {undated}.")
        self.write_file(csv_text(EXPORTS[kind](found, at, **chosen)))
