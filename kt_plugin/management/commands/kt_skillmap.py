from argparse import ArgumentParser
from typing import Any

from kt_plugin.formats.options import parse_mapping
from kt_plugin.management import importing
from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.models.skill_map import Outline
from kt_plugin.reports.exports import csv_text
from kt_plugin.reports.skill_map import map_rows
from kt_plugin.services.courses import find_courses
from kt_plugin.sources.files.skill_map import READING, load_skill_map


class Command(KTCommand):
    help = "Load units, an order and prerequisites from a table or, with no file, write that table to standard output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", nargs="?", help="CSV, TSV, gzip or Excel; - for standard input")
        add("--course", metavar="KEY", required=True, help="created if it is new")
        add("--dry-run", action="store_true", help="report what would happen, and store nothing")
        add("--no-new-skills", action="store_true", help="refuse a skill that the curriculum lacks")
        add("--map", dest="mapping", action="append", metavar="OURS=YOURS", help="name a column, as in unit=Theme")
        add("--ignore", action="append", metavar="COLUMN", help="do not read this column")
        add("--header-line", type=int, metavar="N", help="the line that names the columns")
        add("--encoding", help="the file's text encoding, as in windows-1251")
        add("--sheet", metavar="NAME", help="the sheet of an Excel workbook")

    def handle(self, *args: Any, file: str | None, course: str, **options: Any) -> None:
        if file is None:
            self.write_file(csv_text(map_rows(Outline.read(find_course(course).curriculum_id))))
            return
        is_new = not find_courses([course])
        choices = {name: options[name] for name in ("dry_run", "no_new_skills", *READING)}
        outcome = load_skill_map(
            importing.source(file), course, mapping=parse_mapping(options["mapping"] or []), **choices
        )
        self.stdout.write(str(outcome))
        if is_new:
            self.stdout.write(f'The course "{course}" is new.')
        if outcome.dry_run:
            self.stdout.write("This was a dry run: nothing was stored.")
