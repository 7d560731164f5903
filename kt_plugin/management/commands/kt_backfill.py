from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.core.management.base import CommandError
from tqdm import tqdm

from kt_plugin.management.base import KTCommand
from kt_plugin.models import Course
from kt_plugin.models.fields import clean_key, clean_time
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.orm import backfill
from kt_plugin.sources.orm.mappings import HostMapping, configuration
from kt_plugin.sources.orm.rows import Scope, Tally


class Command(KTCommand):
    help = "Load the host's answers, courses and people as KT_PLUGIN maps them, and catch up on unsignalled changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--course", metavar="KEY", help="only this course")
        parser.add_argument("--since", metavar="TIME", help="only answers from this time on, such as 2026-09-01")
        parser.add_argument("--dry-run", action="store_true", help="count what would be done, and store nothing")
        parser.add_argument("--allow-removals", action="store_true", help="follow removals, however many there are")

    def handle(self, *args: Any, course: str | None, since: str | None, **options: Any) -> None:
        mappings, faults = configuration()
        if faults or not mappings:
            raise CommandError(" ".join(faults) or 'Nothing is mapped: set KT_PLUGIN["SOURCES"].')
        course = None if course is None else clean_key(course, "--course")
        start = None if since is None else self.parse_since(since, mappings)
        scope = Scope(course, start, options["dry_run"], options["allow_removals"])
        quiet = not options["verbosity"] or None
        tallies = [self.read(mapping, scope, quiet) for mapping in mappings]
        if scope.dry_run:
            self.stdout.write("This was a dry run: nothing was stored.")
        else:
            students = backfill.students_to_replay()
            with tqdm(desc="Replaying", total=len(students), unit=" students", disable=quiet, leave=False) as bar:
                rebuilding.rebuild(students, bar.update)
        if any(tally is None or tally.troubles() for tally in tallies):
            raise CommandError("Not everything was brought into step. The causes are above.")
        would_add = scope.dry_run and any(tally and tally.added for tally in tallies)
        if course and not would_add and not Course.objects.filter(key=course):
            raise CommandError(f'The host has nothing for a course "{course}".')

    def parse_since(self, text: str, mappings: list[HostMapping]) -> datetime:
        for mapping in mappings:
            if mapping.kind == "SOURCES" and "timestamp" not in mapping.values:
                raise CommandError(f'--since needs a "timestamp" in {mapping}.')
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise CommandError("--since must be a date or a time, such as 2026-09-01 or 2026-09-01T14:30.") from None
        return clean_time(moment, "--since")

    def read(self, mapping: HostMapping, scope: Scope, quiet: bool | None) -> Tally | None:
        try:
            with tqdm(desc=str(mapping), unit=" rows", unit_scale=True, disable=quiet, leave=False) as bar:
                tally = backfill.run(mapping, scope, bar.update)
        except Exception as error:
            # The other mappings are still read: a fault in one must not keep a removed instructor's access.
            self.stderr.write(f"{mapping}: stopped by {type(error).__name__}: {error}")
            return None
        counts = f"{tally.added:,} added, {tally.changed:,} changed, {tally.removed:,} removed"
        self.stdout.write(f"{mapping}: {tally.rows:,} rows read; {counts}.")
        for trouble in tally.troubles():
            self.stderr.write(f"{mapping}: {trouble}")
        return tally
