from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand
from kt_plugin.models import Course
from kt_plugin.models.lookups import find_course, find_import
from kt_plugin.services.training.versions import serves_undone
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.undoing import VerdictsWouldGo, preview_undo, undo_all, with_other_sections


class Command(KTCommand):
    help = "Take back what only one import brought, or list a course's imports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", nargs="?", type=int, help="the import to undo")
        parser.add_argument("--course", metavar="KEY", help="with no number, list this course's imports")
        parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")
        parser.add_argument(
            "--all-sections", action="store_true", help="also in the other courses that the file went to"
        )
        parser.add_argument("--drop-verdicts", action="store_true", help="go on even if verdicts would be deleted")

    def handle(self, *args: Any, number: int | None, course: str | None, dry_run: bool, **options: Any) -> None:
        if number is None and course is None:
            raise CommandError("Give the number of an import. To list the numbers, give --course.")
        found = None if course is None else find_course(course)
        if number is None and found:
            self.list_imports(found)
            return
        record = find_import(number, found)
        records = with_other_sections(record) if options["all_sections"] else [record]
        try:
            undoings = (
                map(preview_undo, records) if dry_run else undo_all(records, drop_verdicts=options["drop_verdicts"])
            )
        except VerdictsWouldGo as warning:
            raise CommandError(f"{warning} To go on, add --drop-verdicts.") from None
        for each, undoing in zip(records, undoings, strict=True):
            self.stdout.write(
                f"{'Would undo' if dry_run else 'Undid'} {each} in {each.course.key}. "
                f"Answers removed: {undoing.removed:,}. Kept for another import: {undoing.kept:,}. "
                f"Marks restored: {undoing.marks:,}. Verdicts deleted: {undoing.verdicts:,}."
                + f" Withdrawn answers restored: {undoing.restored:,}."
                * bool(undoing.restored)
            )
        if not dry_run and serves_undone(record.course.curriculum_id):
            self.stdout.write("The model in use learnt from an undone import. Run kt_train, or wait for the night.")

    def list_imports(self, course: Course) -> None:
        for record in course.imports.order_by("pk"):
            result = "Undone." if record.undone_at else Outcome.from_dict(record.outcome).headline()
            self.stdout.write(f"{record.pk}\t{record.created_at:%Y-%m-%d %H:%M}\t{record}\t{result}")
