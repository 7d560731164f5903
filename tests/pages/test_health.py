import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone
from sklearn.metrics import roc_auc_score

from kt_plugin.engine import behaviour
from kt_plugin.engine.eikt import PARENTS
from kt_plugin.models import Attempt, Curriculum, ModelVersion, TrainingRun
from kt_plugin.reports import recent
from kt_plugin.services.training import fitting
from tests.classes import answer, assert_equals_replay, simulated_course
from tests.rest.conftest import Caller


def test_a_teacher_retrains_rolls_back_and_unpins(teacher):
    answer("1101")
    teacher.posts("health/retrain/")
    assert "Model in use Version 2" in teacher.posts("health/retrain/")
    assert [row["status"] for row in teacher.downloads("health/?csv=runs")] == ["Done", "Done"]
    said = teacher.posts(f"health/versions/{ModelVersion.objects.get(number=1).pk}/use/")
    assert "Model in use Version 1" in said
    assert "The model is pinned" in said
    assert_equals_replay()
    assert "Retrain now" in teacher.posts("health/pin/", pinned="0")


def test_a_failed_run_is_reported_with_its_error(teacher, monkeypatch):
    answer("1101")
    monkeypatch.setattr(fitting, "fit", lambda *arguments, **options: 1 / 0)
    said = teacher.posts("health/retrain/")
    assert "Training failed" in said
    assert "ZeroDivisionError" in said


def test_overdue_training_is_pointed_out(teacher):
    answer("1")
    assert "overdue" not in teacher.reads("health/")
    Curriculum.objects.update(created_at=timezone.now() - timedelta(days=3))
    assert "Training is overdue" in teacher.reads("health/")


def test_real_world_accuracy_is_that_of_the_predictions_served(teacher, monkeypatch):
    answer("1111011110111111", student="earlier")
    answer("0010001000010100", student="later", start=60)
    auc = roc_auc_score(*zip(*Attempt.objects.values_list("correct", "probability"), strict=True))
    assert f"AUC in real use {auc:.3f} on 32 live answers" in teacher.reads("health/")
    monkeypatch.setattr(recent, "ANSWERS_SORTED", 10)
    assert {attempt.student.key for attempt in recent.recent_attempts([teacher.course])} == {"later"}


def test_the_models_tables_can_be_read(teacher):
    simulated_course("c", students=30)
    assert "Each skill's plain average" in teacher.posts("health/retrain/")
    skills = teacher.downloads("health/parameters/?csv")
    assert len(skills) == 3
    assert all(0 < float(row["Guess"]) <= 0.3 for row in skills)
    assert [row["Feature"] for row in teacher.downloads("health/parameters/?part=bkfc&csv")] == list(behaviour.NAMES)
    for feature in PARENTS.keys() - {"skill"}:
        for row in teacher.downloads(f"health/parameters/?part=tan&feature={feature}&csv"):
            assert sum(map(float, list(row.values())[2:])) == pytest.approx(1)
    assert "P(Skill | Outcome, Problem easiness)" in teacher.reads("health/parameters/?part=tan&feature=skill")


def test_the_pages_and_rest_share_one_hourly_limit_which_no_cache_can_shorten(teacher, monkeypatch):
    monkeypatch.setattr("kt_plugin.services.training.versions.REQUESTS_AN_HOUR", 2)
    answer("1")
    caller = Caller(teacher.user)
    caller.post("models/retrain/", {"course": "c"}, 202)
    teacher.posts("health/retrain/")
    cache.clear()
    for path in ("health/retrain/", f"health/versions/{ModelVersion.objects.first().pk}/use/"):
        assert "Try again in 60 min" in teacher.posts(path)
    caller.post("models/retrain/", {"course": "c"}, 429)
    assert TrainingRun.objects.count() == 2
    Curriculum.objects.update(requests_since=timezone.now() - timedelta(minutes=61))
    assert "Training was requested" in teacher.posts("health/retrain/")


def test_the_last_run_says_that_its_model_was_rejected(teacher):
    TrainingRun.objects.create(
        curriculum=teacher.course.curriculum, status="done", outcome="rejected", reason="Too weak."
    )
    assert re.search(r"Last run New model rejected .{0,40} Too weak", teacher.reads("health/"))
