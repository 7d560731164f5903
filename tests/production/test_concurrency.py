import pytest

from kt_plugin.models import Attempt, ModelVersion, StudentState
from tests.classes import assert_equals_replay, run, simulated_course
from tests.production.conftest import wait_until
from tests.production.recorder import ATTEMPTS, PROCESSES

pytestmark = pytest.mark.service


def test_eight_processes_record_during_retrains_and_nothing_is_lost_or_doubled(processes):
    simulated_course()
    live = Attempt.objects.exclude(event_id=None)
    recorders = [processes.python(f"recorder-{n}", "-m", "tests.production.recorder", str(n)) for n in range(PROCESSES)]
    for progress in (100, 1000, 2500):
        wait_until(lambda progress=progress: live.count() > progress or any(each.poll() for each in recorders), 600)
        run("kt_train", "--force")

    assert [recorder.wait(600) for recorder in recorders] == [0] * PROCESSES
    assert ModelVersion.objects.earliest("pk").attempts < Attempt.objects.count(), "the first retrain came too late"
    assert sorted(map(int, live.values_list("event_id", flat=True))) == list(range(ATTEMPTS))
    assert not live.filter(retry=False, probability=None).exists()
    assert StudentState.objects.filter(student__key__startswith="live-").count() == 5
    assert_equals_replay()


def test_recording_and_reading_load_no_heavy_library(processes):
    simulated_course()
    run("kt_train")
    program = """
import sys, django
django.setup()
assert "numpy" not in sys.modules
from kt_plugin import api
api.record_attempt(course="c", student="sim-01", problem="skill-01-q01", correct=False, duration=2)
who = {"course": "c", "student": "sim-01"}
assert api.mastery(**who) and api.recommend(**who, target=0.5) is not None
assert api.predict(**who, problem="skill-01-q02").explanation
assert not {"pandas", "scipy", "sklearn", "numba"} & set(sys.modules)
"""
    assert processes.python("web", "-c", program).wait(120) == 0
