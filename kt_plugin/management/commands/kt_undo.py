from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand
from kt_plugin.models import Course
from kt_plugin.models.lookups import find_course, find_import
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.undoing import VerdictsWouldGo, preview_undo, undo


class Command(KTCommand):
    help = "Take back what only one import brought, or list a course's imports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", nargs="?", type=int, help="the import to undo")
        parser.add_argument("--course", metavar="KEY", help="with no number, list this course's imports")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")
        parser.add_argument("--drop-verdicts", action="store_true", help="go on even if verdicts would be deleted")

    def handle(self, *args: Any, number: int | None, course: str | None, dry_run: bool, **options: Any) -> None:
        if number is None and course is None:
            raise CommandError("Give the number of an import. To list the numbers, give --course.")
        found = None if course is None else find_course(course)
        if number is None and found:
            self.list_imports(found)
            return
        record = find_import(number, found)
        try:
            undoing = preview_undo(record) if dry_run else undo(record, drop_verdicts=options["drop_verdicts"])
        except VerdictsWouldGo as warning:
            raise CommandError(f"{warning} To go on, add --drop-verdicts.") from None
        self.stdout.write(
            f"{'Would undo' if dry_run else 'Undid'} {record} in {record.course.key}. "
            f"Answers removed: {undoing.removed:,}. Kept for another import: {undoing.kept:,}. "
            f"Marks restored: {undoing.marks:,}. Verdicts deleted: {undoing.verdicts:,}."
        )

    def list_imports(self, course: Course) -> None:
        for record in course.imports.order_by("pk"):
            result = "Undone." if record.undone_at else Outcome.from_dict(record.outcome).headline()
            self.stdout.write(f"{record.pk}\t{record.created_at:%Y-%m-%d %H:%M}\t{record}\t{result}")
