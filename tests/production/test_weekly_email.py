"""The weekly email, on a real worker and from cron jobs that overlap."""

import time

import pytest

from kt_plugin import mailing, nightly
from kt_plugin.models import WeeklyEmail
from kt_plugin.services import subscriptions, workers
from kt_plugin.services.courses import create_course
from tests.production.conftest import wait_until

pytestmark = pytest.mark.service


@pytest.fixture
def recipients(processes, make_user):
    """Three teachers are owed a mail. Gives the address of each mail that has been written."""
    for name in "abc":
        user = make_user(name, email=f"{name}@example.org")
        subscriptions.turn_on(user, create_course(name, instructor=user), "https://school.example/kt/courses/")
    WeeklyEmail.objects.update(week="2026-01-05")

    def recipients():
        lines = (line for file in processes.folder.glob("mail/*") for line in file.read_text().splitlines())
        return sorted(line.removeprefix("To: ") for line in lines if line.startswith("To: "))

    return recipients


def test_a_worker_holds_the_mail_back_until_the_night_has_seen_to_training(processes, broker, recipients):
    processes.worker()
    assert workers.send(mailing.send_weekly_emails, time.time())
    wait_until(lambda: "Retry in" in processes.log("worker"))
    assert recipients() == []
    assert workers.send(nightly.nightly)
    wait_until(lambda: len(recipients()) == 3)


def test_two_cron_jobs_at_once_send_each_mail_once(processes, recipients):
    jobs = [processes.python(name, "manage.py", "kt_train") for name in ("first", "second")]
    assert [job.wait() for job in jobs] == [0, 0]
    assert recipients() == [f"{name}@example.org" for name in "abc"]
