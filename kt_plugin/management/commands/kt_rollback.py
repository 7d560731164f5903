from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin.management.base import KTCommand
from kt_plugin.models.lookups import find_curriculum
from kt_plugin.services.training import versions


class Command(KTCommand):
    help = "List a curriculum's model versions, go back to one and pin it, or unpin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--curriculum", metavar="KEY", required=True)
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--to", type=int, metavar="NUMBER", help="use this version, and keep it until --unpin")
        action.add_argument("--unpin", action="store_true", help="let training replace the active version again")

    def handle(self, *args: Any, curriculum: str, to: int | None, unpin: bool, **options: Any) -> None:
        found = find_curriculum(curriculum)
        if to is not None:
            if not (version := found.versions.filter(number=to).first()):
                raise CommandError(f"There is no version {to}.")
            versions.roll_back(version)
        elif unpin:
            versions.set_pinned(found.pk, False)
        found.refresh_from_db()
        for version in found.versions.order_by("number"):
            state = ("active, pinned" if found.pinned else "active") if version.pk == found.active_version_id else ""
            self.stdout.write(f"{version}  {version.created_at:%Y-%m-%d %H:%M}  {version.attempts:,} answers  {state}")
