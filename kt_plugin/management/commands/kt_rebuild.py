from argparse import ArgumentParser
from typing import Any

from tqdm import tqdm

from kt_plugin.management.base import KTCommand
from kt_plugin.models import Student
from kt_plugin.models.lookups import find_course
from kt_plugin.services.states.rebuilding import rebuild


class Command(KTCommand):
    help = "Replay students' states from their logs, under the active model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--course", metavar="KEY", help="only this course")

    def handle(self, *args: Any, course: str | None, **options: Any) -> None:
        students = Student.objects.all() if course is None else find_course(course).students.all()
        ids = list(students.values_list("pk", flat=True))
        with tqdm(total=len(ids), unit=" students", disable=None, leave=False) as bar:
            rebuild(ids, bar.update)
        self.stdout.write(f"Replayed {len(ids):,} students.")
