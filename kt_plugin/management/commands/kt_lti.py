from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.conf import options
from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_course
from kt_plugin.models.lti import LtiCourse, LtiPlatform
from kt_plugin.services import outside


class Command(KTCommand):
    help = "Register, list and remove the platforms that may launch the LTI tool, and update their courses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="register a platform, or replace its details")
        remove = actions.add_parser("remove", help="end a platform's launches, and its teachers' access")
        tie = actions.add_parser("tie", help="before its first launch, lead a platform's course to an existing one")
        for each in (add, remove, tie):
            each.add_argument("issuer", help="the platform's id, which is usually its address")
        for each in (add, remove):
            each.add_argument("--client-id", required=True)
        add.add_argument("--deployment", action="append", required=True, metavar="ID", help="can be repeated")
        add.add_argument("--moodle", action="store_true", help="work out the three addresses from the issuer")
        for name in ("login", "token", "keys"):
            add.add_argument(f"--{name}-url", metavar="URL")
        add.add_argument("--service-origin", action="append", default=[], metavar="URL", help="a further host of its")
        tie.add_argument("--context", required=True, metavar="ID", help="the course's id on the platform")
        tie.add_argument("--course", required=True, metavar="KEY")
        actions.add_parser("list", help="show the platforms and their courses")
        sync = actions.add_parser("sync", help="fetch rosters now, and send grades where that is turned on")
        sync.add_argument("--course", metavar="KEY")

    def handle(self, *args: Any, action: str, **given: Any) -> None:
        if not options().LTI_KEY_FILE:
            raise CommandError("LTI is off. Set LTI_KEY_FILE in KT_PLUGIN.")
        getattr(self, f"do_{action}")(**given)

    def do_add(self, issuer: str, client_id: str, moodle: bool, **given: Any) -> None:
        from kt_plugin.lti import platforms

        issuer = issuer.rstrip("/") if moodle else issuer
        urls = {name: given[name] or (issuer + path) * moodle for name, path in platforms.MOODLE_PATHS.items()}
        platform = platforms.register(issuer, client_id, given["deployment"], given["service_origin"], **urls)
        self.stdout.write(f"Registered {platform}.")

    def do_remove(self, issuer: str, client_id: str, **given: Any) -> None:
        from kt_plugin.lti import platforms

        if not (platform := LtiPlatform.objects.filter(issuer=issuer, client_id=client_id).first()):
            raise CommandError("No platform has that issuer and client id. See: kt_lti list")
        platforms.remove(platform)
        self.stdout.write(f"Removed {platform}. Its courses, students and answers are kept.")

    def do_tie(self, issuer: str, context: str, course: str, **given: Any) -> None:
        if not LtiPlatform.objects.filter(issuer=issuer).exists():
            raise CommandError("No platform has that issuer. See: kt_lti list")
        outside.tie(find_course(course), issuer, context)
        self.stdout.write(f"Launches from that course now open {course}.")

    def do_list(self, **given: Any) -> None:
        if not (registered := LtiPlatform.objects.order_by("pk")):
            self.stdout.write("No platform is registered.")
        for platform in registered:
            self.stdout.write(f"{platform}, deployments: {', '.join(platform.deployments)}")
            for each in platform.courses.select_related("outside__course").order_by("pk"):
                errors = f"{each.roster_error} {each.grades_error}"
                self.stdout.write(f"  {each.context_id} -> {each.outside.course.key}  {errors}".rstrip())

    def do_sync(self, course: str | None, **given: Any) -> None:
        from kt_plugin.lti import syncing

        chosen = {"outside__course": find_course(course)} if course else {"outside__course__archived": False}
        courses = list(LtiCourse.objects.filter(**chosen).order_by("pk").values_list("pk", "outside__course__key"))
        failures = [f"{key}: {error}" for pk, key in courses for error in syncing.sync_lti_course(pk)]
        if failures:
            raise CommandError("\n".join(failures))
        self.stdout.write(f"Updated {len(courses)} course(s).")
