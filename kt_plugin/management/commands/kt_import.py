from argparse import ArgumentParser
from typing import Any

from kt_plugin.management import importing
from kt_plugin.management.base import KTCommand
from kt_plugin.sources.files.choices import MISSING, Choices
from kt_plugin.sources.files.logs import import_log


class Command(KTCommand):
    help = "Store a mark sheet, a quiz export or a log, creating what is new, and bring the students up to date."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="CSV, TSV, gzip or Excel; - for standard input")
        importing.add_file_arguments(parser, of_logs=True)
        parser.add_argument("--curriculum", metavar="KEY", help="the curriculum that a new course shares")
        add = parser.add_argument_group("where the file overlaps what is stored").add_argument
        add("--regrade", action="store_true", help="take changed marks as regrades, as a quiz export's always are")
        add("--all-new", action="store_true", help="add the rows that cannot be told from stored answers")
        add("--missing", choices=MISSING, help="what becomes of a quiz's stored sittings that the file lacks")
        add("--no-quiz", action="store_true", help="problems such as Q1 are the course's own, and of no quiz")
        importing.add_student_arguments(parser)

    def handle(self, *args: Any, file: str, course: str, curriculum: str | None, dry_run: bool, **options: Any) -> None:
        report = importing.reporter(course, self.stdout.write)
        source, choices = importing.source(file), Choices.from_arguments(options)
        with importing.progress_bar(options) as progress:
            outcome = import_log(source, course, choices, curriculum=curriculum, dry_run=dry_run, progress=progress)
        report(outcome)
