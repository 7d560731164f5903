from kt_plugin import api
from kt_plugin.models import Curriculum, StudentState
from kt_plugin.services import workers
from kt_plugin.services.training import leases
from tests.classes import assert_equals_replay, simulated_course

RETRAIN = ("models/retrain/", {"course": "c"})


def test_retraining_rolling_back_and_unpinning(teacher):
    course = simulated_course()
    first, second = (teacher.post(*RETRAIN, 202)["run"] for _twice in range(2))
    assert (first["status"], first["students"], first["attempts"]) == ("done", 12, course.attempts.count())
    assert teacher.rows("runs/", course="c", status="done", order="newest") == [second, first]
    assert [(row["number"], row["active"]) for row in teacher.rows("models/")] == [(1, False), (2, True)]
    detail = teacher.get(f"models/{first['model']}/")
    assert len(detail["bkfc"]) >= 17
    assert set(detail["scores"]["blend"]) == {"auc", "rmse", "log_loss", "ece"}

    assert teacher.post(f"models/{first['model']}/roll-back/", None, 200)["active"]
    assert set(StudentState.objects.values_list("version", flat=True)) == {first["model"]}
    assert_equals_replay()
    (curriculum,) = teacher.rows("curricula/", course="c")
    assert (curriculum["active_model"], curriculum["pinned"]) == (first["model"], True)
    assert teacher.post(*RETRAIN, 202)["run"]["outcome"] == "unchanged"
    assert not teacher.patch(f"curricula/{curriculum['id']}/", {"pinned": False})["pinned"]

    api.create_course(course="theirs", curriculum="c")
    assert teacher.get(f"models/{first['model']}/") == {**detail, "active": True, "attempts": None, "students": None}


def test_a_retrain_that_waits_for_a_worker_has_no_run_yet(teacher, monkeypatch):
    teacher.post(*RETRAIN, 202)
    monkeypatch.setattr(workers, "send", lambda *job: True)
    assert teacher.post(*RETRAIN, 202) == {"run": None}


def test_a_retrain_during_another_is_a_conflict(teacher):
    leases.start_run(Curriculum.objects.get().pk)
    assert "already" in teacher.post(*RETRAIN, 409)["detail"]


def test_retrains_are_limited_by_curriculum_and_outsiders_use_none_up(teacher, instructor, monkeypatch):
    monkeypatch.setattr("kt_plugin.services.training.versions.REQUESTS_AN_HOUR", 1)
    stranger = instructor("stranger", "d")
    stranger.post(*RETRAIN, 404)
    teacher.post(*RETRAIN, 202)
    refused = instructor("colleague", "c").send("post", *RETRAIN)
    assert (refused.status_code, int(refused["Retry-After"]) > 0) == (429, True)
    stranger.post("models/retrain/", {"course": "d"}, 202)
