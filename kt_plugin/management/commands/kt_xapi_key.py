from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.formats.xapi.statements import course_name
from kt_plugin.management.base import KTCommand
from kt_plugin.models import XapiKey, sql
from kt_plugin.models.routing import on_primary
from kt_plugin.services import courses, outside
from kt_plugin.sources.xapi import keys, outcomes


class Command(KTCommand):
    help = "Make, list or revoke the keys with which an LMS sends xAPI statements. The first turns the receiver on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = parser.add_mutually_exclusive_group(required=True)
        action.add_argument("--course", metavar="KEY", help="make a key for this course, which is created if need be")
        action.add_argument("--site", metavar="URL", help="make a key for all the courses of the LMS at this address")
        action.add_argument("--list", action="store_true", help="show the keys, and what became of their statements")
        action.add_argument("--revoke", metavar="NAME", help="the part of a key before the colon")
        parser.add_argument(
            "--lms-course", metavar="URL", help="with --course: the address of the LMS's course that it stands for"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["lms_course"] and options["course"] is None:
            raise CommandError("--lms-course goes with --course.")
        if options["list"]:
            with on_primary():
                self.show_keys()
        elif options["revoke"] is not None:
            keys.revoke(options["revoke"].partition(":")[0], XapiKey.objects.all())
            self.stdout.write("The key is revoked. Its answers stay.")
        else:
            self.make_key(options["course"], options["site"], options["lms_course"])

    def make_key(self, course: str | None, site: str, lms_course: str | None) -> None:
        secret = keys.new_secret()
        with sql.writing():
            if course is None:
                key = keys.make_for_site(site, secret)
            else:
                is_new, found = not courses.find_courses([course]), courses.ensure_course(course)
                if lms_course:
                    outside.tie(found, *course_name(lms_course))
                key = keys.make_for_course(found, secret)
                if is_new:
                    self.stdout.write(f'Created the course "{course}".')
        self.stdout.write(f"A key for {scope(key)}, as username:password. It cannot be shown again.")
        self.stdout.write(f"{key.name}:{secret}")

    def show_keys(self) -> None:
        found = XapiKey.objects.filter(revoked=False).select_related("course", "made_by").order_by("pk")
        for key in found:
            used = f"last used {key.used_at:%Y-%m-%d %H:%M %Z}".strip() if key.used_at else "never used"
            self.stdout.write(f"{key.name}: for {scope(key)}, {used}{', lapsed' * keys.has_lapsed(key)}")
            for total in outcomes.totals(key.counts.all()):
                self.stdout.write(f"  {total.number:>9,}  {total.wording}")
        if not found:
            self.stdout.write("There are no keys, so the receiver is off.")


def scope(key: XapiKey) -> str:
    return f'the course "{key.course.key}"' if key.course else f"every course of {key.site}"
