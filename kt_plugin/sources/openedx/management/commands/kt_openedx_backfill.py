from argparse import ArgumentParser
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError

from kt_plugin.models import Student
from kt_plugin.services.people.erasure import erase_user
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.openedx import answers, platform, reruns
from kt_plugin.sources.openedx.apps import LMSConfig


class Command(BaseCommand):
    help = "Load Open edX's courses, staff, enrolments, reruns and past answers. What is stored already is not doubled."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--course", metavar="KEY", help="only this course's people and answers")

    def handle(self, *args: Any, course: str | None, **options: Any) -> None:
        if not isinstance(apps.get_app_config("kt_openedx"), LMSConfig):
            raise CommandError("Run this in the LMS, where the answers are: ./manage.py lms kt_openedx_backfill")
        overviews = platform.model("course_overviews.CourseOverview").objects.order_by("pk")
        keys = list(filter(platform.course_key, overviews.values_list("pk", flat=True)))
        keys = [key for key in keys if course in (None, str(key))]
        if course and not keys:
            raise CommandError(f'Open edX has no course "{course}". A key looks like course-v1:Org+Number+Run.')
        self.erase_retired()
        succeeded = [self.load_lists(course)]
        reruns.share_curricula()
        succeeded += [self.load_answers(key) for key in keys]
        rebuilding.rebuild(list(Student.objects.filter(state__stale=True).values_list("pk", flat=True)))
        if not all(succeeded):
            raise CommandError("Not everything was loaded. The causes are above, or in the log.")

    def erase_retired(self) -> None:
        """Those who were retired while the plugin was off."""
        retired = get_user_model()._base_manager.filter(username__startswith=platform.retired_prefix())
        for user in set(Student.objects.filter(user__in=retired).values_list("user", flat=True)):
            erase_user(user)

    def load_lists(self, course: str | None) -> bool:
        try:
            call_command("kt_backfill", course=course, verbosity=0, stdout=self.stdout, stderr=self.stderr)
        except CommandError as error:
            self.stderr.write(str(error))
            return False
        return True

    def load_answers(self, course: Any) -> bool:
        try:
            counts = answers.load(course)
        except Exception as error:
            self.stderr.write(f"{course}: stopped by {type(error).__name__}: {error}")
            return False
        unreadable = f", {counts['unreadable']:,} unreadable" if counts["unreadable"] else ""
        self.stdout.write(f"{course}: {counts['added']:,} answers added, {counts['changed']:,} changed{unreadable}.")
        return not unreadable
