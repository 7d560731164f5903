from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand, printable
from kt_plugin.models.lookups import find_course
from kt_plugin.services.people.erasure import erase_person
from kt_plugin.services.people.finding import follow


class Command(KTCommand):
    help = "Erase a student for good, in this course and in every other that is linked to the same user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--course", metavar="KEY", required=True)
        parser.add_argument("--student", metavar="KEY", required=True)
        parser.add_argument("--noinput", "--no-input", dest="interactive", action="store_false", help="do not ask")

    def handle(self, *args: Any, course: str, student: str, interactive: bool, **options: Any) -> None:
        found = follow(find_course(course), student, anywhere=True)
        if interactive and not self.is_confirmed(f"Erase {found} and all their answers? Type 'yes': "):
            raise CommandError("Nothing was erased. To erase without being asked, add --noinput.")
        self.stdout.write(f"Erased the student from {erase_person(found)} course(s).")

    def is_confirmed(self, question: str) -> bool:
        try:
            return input(printable(question)) == "yes"
        except EOFError:
            return False
