import threading
from contextlib import closing
from datetime import timedelta

import pytest
import redis
from celery.beat import PersistentScheduler
from django.db import connections
from django.utils import timezone

from kt_plugin import api, nightly
from kt_plugin.models import Attempt, Curriculum, ModelVersion, StudentState, TrainingRun
from kt_plugin.services import workers
from kt_plugin.services.states import rebuilding
from tests.classes import answer, assert_equals_replay, simulated_course
from tests.production.conftest import Broker, wait_until
from tutor_site import celery_app

pytestmark = pytest.mark.service


def start_nightly():
    assert workers.send(nightly.nightly)


def wait_for_a_finished_run():
    wait_until(TrainingRun.objects.filter(status="done").exists)
    assert set(StudentState.objects.values_list("version", flat=True)) == {Curriculum.objects.get().active_version_id}
    assert ModelVersion.objects.count() == 1
    assert_equals_replay()


def hold(processes, point):
    (processes.folder / f"hold-{point}").touch()


def release(processes, point):
    (processes.folder / f"hold-{point}").unlink()


def wait_for_workers_at(processes, point, count=1):
    wait_until(lambda: len(list(processes.folder.glob(f"at-{point}-*"))) >= count)


@pytest.fixture
def still_serving(client, make_user):
    """Checks that a live answer is scored, and that the teacher's pages and REST answer."""
    course = simulated_course()
    teacher = make_user("teacher")
    api.add_instructor(course=course, user=teacher)
    client.force_login(teacher)

    def check():
        answer("1", student="sim-01", start=Attempt.objects.count())
        assert "add" in api.mastery(course="c", student="sim-01")
        assert client.get("/kt/", follow=True).status_code == 200
        assert client.get("/kt/api/v1/mastery/?course=c").status_code == 200

    return check


def test_beat_starts_a_retrain_that_a_worker_finishes(processes, broker):
    simulated_course()
    processes.worker()
    schedule = str(processes.folder / "schedule")
    celery_app.loader.import_default_modules()
    # Beat's own record says that the last night's run was missed.
    with closing(PersistentScheduler(app=celery_app, schedule_filename=schedule)) as scheduler:
        entry = scheduler.schedule["kt_plugin.nightly"]
        assert (entry.schedule.hour, entry.schedule.minute) == ({2}, {30})
        entry.last_run_at = timezone.now() - timedelta(days=2)

    processes.celery("beat", "beat", "--schedule", schedule)
    wait_for_a_finished_run()


@pytest.mark.parametrize("point", ["fit", "write"])
def test_after_a_worker_is_killed_the_next_run_completes_the_job(processes, broker, still_serving, point):
    worker = processes.worker("doomed")
    hold(processes, point)
    start_nightly()
    wait_for_workers_at(processes, point)
    processes.kill(worker)
    release(processes, point)
    # Chunks that were still queued die with the broker, as they would in a power cut.
    broker.kill(), broker.start()
    if point == "fit":
        still_serving()
    else:
        assert api.mastery(course="c", student="sim-01")

    processes.worker()
    start_nightly()
    wait_for_a_finished_run()
    assert list(TrainingRun.objects.order_by("pk").values_list("status", flat=True)) == ["interrupted", "done"]
    still_serving()
    assert_equals_replay()


def test_a_run_survives_a_restart_of_redis(processes, broker, still_serving):
    processes.worker()
    hold(processes, "read")
    start_nightly()
    wait_for_workers_at(processes, "read")
    broker.kill()
    still_serving()
    broker.start()
    release(processes, "read")

    start_nightly()
    wait_until(lambda: TrainingRun.objects.filter(status="done").exists())
    assert set(StudentState.objects.values_list("version", flat=True)) == {Curriculum.objects.get().active_version_id}
    assert_equals_replay()


def test_two_workers_share_one_rebuild(processes, broker):
    simulated_course()
    processes.worker("first"), processes.worker("second")
    hold(processes, "read")
    start_nightly()
    wait_for_workers_at(processes, "read", count=2)
    release(processes, "read")

    wait_for_a_finished_run()
    assert TrainingRun.objects.count() == 1


def test_a_long_replay_goes_to_a_worker_even_from_a_web_servers_thread(processes, broker, monkeypatch):
    answer("1101", start=5)
    monkeypatch.setattr(rebuilding, "LONG_REPLAY", 3)
    request = threading.Thread(target=lambda: (answer("0"), connections.close_all()))
    request.start(), request.join()
    assert api.mastery(course="c", student="s")["add"].attempts == 4

    processes.worker()
    wait_until(lambda: api.mastery(course="c", student="s")["add"].attempts == 5)
    assert_equals_replay()


def test_with_a_dead_broker_a_long_replay_is_done_in_place(broker, monkeypatch, caplog):
    answer("1101", start=5)
    monkeypatch.setattr(rebuilding, "LONG_REPLAY", 3)
    broker.kill()
    answer("0")
    assert "Could not queue" in caplog.text
    assert_equals_replay()


def test_a_job_goes_to_the_next_broker_in_a_list_if_the_first_is_down(broker, processes, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"{Broker(processes).url};{broker.url}")
    assert workers.send(rebuilding.replay_students, [])
    with redis.Redis.from_url(broker.url) as client:
        assert client.llen("celery") == 1
