from typing import Any

from kt_plugin.management.base import KTCommand
from tutor_site.practice import demo


class Command(KTCommand):
    help = "Fill the example site with simulated classes, train them, and print new passwords for the demo accounts."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write("Simulating classes and training their models...")
        demo.fill()
        for username, password in demo.new_passwords().items():
            self.stdout.write(f"  Username: {username:<16} Password: {password}")
