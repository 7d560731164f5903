import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from kt_plugin import mailing, nightly
from kt_plugin.management.base import KTCommand
from kt_plugin.models import Curriculum, TrainingRun
from kt_plugin.models.lookups import find_curriculum
from kt_plugin.services.training import leases, trainer


class Command(KTCommand):
    help = "Run the nightly job here and now: retrain each curriculum that has new data, and update its students."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--curriculum", metavar="KEY", help="only this curriculum")
        parser.add_argument("--force", action="store_true", help="retrain even if there is no new data")

    def handle(self, *args: Any, curriculum: str | None, force: bool, **options: Any) -> None:
        curricula = Curriculum.objects.order_by("pk")
        if curriculum is None:
            nightly.prepare()
        else:
            curricula = curricula.filter(pk=find_curriculum(curriculum).pk)
        due = [each for each in curricula if force or trainer.check_for_work(each)]
        if not due:
            self.stdout.write("There are no new answers to train on.")
        failed = [each.key for each in due if not self.train(each, force)]
        if curriculum is None and (sent := mailing.send_weekly_emails()):
            self.stdout.write(f"Weekly emails sent: {sent:,}.")
        if failed:
            raise CommandError(f"Not trained: {', '.join(failed)}.")

    def train(self, curriculum: Curriculum, force: bool) -> bool:
        started = time.perf_counter()
        try:
            run = self.run_when_free(curriculum, force)
        except Exception as error:
            self.stderr.write(f"{curriculum.key}: {type(error).__name__}: {error}")
            return False
        learnt = f" Read {run.attempts:,} answers by {run.students:,} students." if run.attempts else ""
        took = time.perf_counter() - started
        self.stdout.write(f"{curriculum.key}: {run.get_outcome_display()} ({took:.1f} s).{learnt} {run.reason}")
        return True

    def run_when_free(self, curriculum: Curriculum, force: bool) -> TrainingRun:
        """A killed run's lease lapses while we wait. A living run renews its own."""
        deadline = time.monotonic() + leases.LEASE.total_seconds() + 1
        while True:
            try:
                return trainer.train(curriculum.pk, force, spread=False)
            except leases.AlreadyTraining:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)
