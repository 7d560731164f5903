import dataclasses
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from kt_plugin import api, tasks
from kt_plugin.engine import proficiency
from kt_plugin.engine.foresight import Foresight
from kt_plugin.engine.training import fit
from kt_plugin.models import Attempt, Curriculum, ModelVersion, Student, StudentState, TrainingRun
from kt_plugin.models.versions import load_model
from kt_plugin.reports import health
from kt_plugin.services.states import rebuilding
from kt_plugin.services.training import gate, leases, trainer, versions
from tests.classes import answer, assert_equals_replay, run, simulated_course

pytestmark = pytest.mark.usefixtures("live")

LARGE = {"students": 90, "skills": 4, "answers_per_skill": 10, "difficulty_spread": 1, "ability_spread": 1}


def last_run():
    return TrainingRun.objects.latest("pk")


def active_number():
    return Curriculum.objects.get().active_version.number


def fitting(change):
    """Trains for real, and then spoils the model."""
    return mock.patch("kt_plugin.services.training.fitting.fit", lambda *args, **kwargs: change(fit(*args, **kwargs)))


def with_easiness(change):
    def spoil(model):
        problems = model.problems.copy()
        problems["easiness"] = change(problems["easiness"])
        return dataclasses.replace(model, problems=problems)

    return spoil


def test_a_small_class_goes_live_as_provisional(heard):
    simulated_course()
    assert "provisionally" in run("kt_train")

    version = ModelVersion.objects.get()
    assert (version.provisional, version.students, version.attempts) == (True, 12, Attempt.objects.count())
    assert set(StudentState.objects.values_list("version", flat=True)) == {version.pk}
    assert [sent["version"] for sent in heard["model_activated"]] == [version]
    assert (last_run().status, last_run().version) == ("done", version)
    assert_equals_replay()


@pytest.mark.parametrize("marks", ["1", "0000", "1111"])
def test_one_student_can_be_trained_on(marks):
    answer(marks)
    run("kt_train")
    assert last_run().outcome == "provisional"
    assert 0 < api.predict(course="c", student="s", skill="add").probability < 1


def test_a_large_class_passes_the_gate_and_the_live_model_learns_from_everyone():
    simulated_course(**LARGE)
    run("kt_train")

    version = ModelVersion.objects.get()
    scores = version.scores["models"]
    assert (last_run().outcome, version.provisional, version.saw_held_out) == ("activated", False, True)
    assert scores["blend"]["log_loss"] < scores["skill_average"]["log_loss"]
    assert not api.mastery(course="c", student="sim-01")["skill-01"].provisional
    learnt = sum(row["attempts"] for row in load_model(version.pk).describe()["bkt"])
    assert learnt == Attempt.objects.filter(retry=False).count()


@pytest.mark.parametrize(
    ("change", "why"), [(lambda e: e * np.nan, "not finite"), (lambda e: -3 * e - 2, "plain averages")]
)
def test_a_bad_candidate_leaves_the_old_model_and_the_run_says_why(change, why):
    simulated_course(**LARGE)
    run("kt_train")
    with fitting(with_easiness(change)):
        assert why in run("kt_train", "--force")
    assert (active_number(), last_run().outcome, last_run().status) == (1, "rejected", "done")


def test_a_candidate_clearly_worse_than_the_current_model_on_unseen_answers_is_rejected():
    shape = LARGE | {"difficulty_spread": 2, "ability_spread": 2}
    simulated_course(**shape)
    run("kt_train")
    simulated_course("next-year", "c", **shape)
    with fitting(with_easiness(lambda e: np.full_like(e, e.mean()))):
        assert "clearly worse" in run("kt_train")
    assert active_number() == 1


def with_proficiency(**weights):
    def spoil(model):
        spoilt = np.array([weights.get(name, 0.0) for name in proficiency.NAMES])
        return dataclasses.replace(model, proficiency=model.proficiency._replace(weights=spoilt))

    return spoil


@pytest.mark.parametrize(("weights", "why"), [({"share": np.nan}, "not finite"), ({"share": -2}, "a plain average")])
def test_a_candidate_with_a_bad_proficiency_is_rejected(weights, why):
    simulated_course(**LARGE | {"students": 200})
    with fitting(with_proficiency(**weights)):
        assert why in run("kt_train")
    assert last_run().outcome == "rejected"


def test_a_proficiency_clearly_worse_than_the_current_one_on_unseen_answers_is_rejected():
    simulated_course(**LARGE | {"students": 200})
    run("kt_train")
    simulated_course("next-year", "c", **LARGE | {"students": 200})
    with fitting(with_proficiency(share=-2)), mock.patch.object(Foresight, "estimates", as_bad_a_baseline):
        assert "proficiency was clearly worse than the current one" in run("kt_train")
    assert active_number() == 1


def as_bad_a_baseline(foresight):
    return dict.fromkeys(("proficiency", "share_right", "mastery"), foresight.rows["proficiency"])


def test_a_changed_score_retrains():
    (attempt,) = answer("0")
    for score in (0.4, 0.45):
        run("kt_train")
        api.regrade(attempt=attempt, score=score)
        assert api.mastery(course="c", student="s")["add"].mean_score == score
    run("kt_train")
    assert active_number() == 3


def test_the_held_out_fifth_depends_only_on_the_key():
    held_out = gate.held_out_students({n: f"key {n}" for n in range(5000)})
    assert len(held_out) == pytest.approx(1000, abs=90)
    assert [-n for n in held_out if n < 50] == gate.held_out_students({-n: f"key {n}" for n in range(50)})


def test_the_nightly_task_trains_only_curricula_with_new_data():
    answer("101"), answer("110", course="other"), api.create_course(course="empty")
    tasks.nightly.delay()
    answer("1", start=9)
    tasks.nightly.delay()
    tasks.nightly.delay()
    assert sorted(TrainingRun.objects.values_list("curriculum__key", flat=True)) == ["c", "c", "other"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE kt_plugin_attempt SET correct = NOT correct",
        "UPDATE kt_plugin_attempt SET score = 0.9 WHERE NOT correct",
        "UPDATE kt_plugin_attempt SET attempt_number = 2 WHERE NOT correct",
        "UPDATE kt_plugin_attempt SET timestamp = '2020-01-01 00:00:00' WHERE NOT correct",
        "DELETE FROM kt_plugin_attempt WHERE correct",
        "DELETE FROM kt_plugin_problem_skills",
        "DELETE FROM kt_plugin_studentstate",
    ],
)
def test_the_nightly_job_finds_what_no_signal_announced_even_when_pinned(statement):
    answer("11011")
    run("kt_train")
    run("kt_rollback", "--curriculum", "c", "--to", "1")
    run("kt_train")
    with connection.cursor() as cursor:
        cursor.execute(statement)
    run("kt_train")
    assert active_number() == 1
    assert_equals_replay()


def test_runs_cannot_overlap_and_a_dead_runs_lease_lapses():
    answer("101")
    curriculum = Curriculum.objects.get()
    dead = leases.start_run(curriculum.pk)
    with pytest.raises(leases.AlreadyTraining):
        trainer.train(curriculum.pk)

    Curriculum.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    assert trainer.train(curriculum.pk).status == "done"
    assert not leases.renew(dead)
    assert TrainingRun.objects.get(pk=dead.pk).status == "interrupted"


def test_a_run_that_was_taken_over_activates_nothing():
    answer("101")

    def take_over(model):
        Curriculum.objects.update(lease_run=0)
        return model

    with fitting(take_over):
        trainer.train(Curriculum.objects.get().pk)
    assert not ModelVersion.objects.exists()


def test_a_crashed_rebuild_stops_nobody_and_the_next_run_does_only_the_students_left(monkeypatch):
    simulated_course()
    monkeypatch.setattr(rebuilding, "CHUNK_STUDENTS", 5)
    replay, calls = rebuilding.replay_students, []

    def crash_on_second_chunk(students):
        calls.append(len(students))
        if len(calls) == 2:
            raise OSError("disk full")
        replay(students)

    monkeypatch.setattr(rebuilding, "replay_students", crash_on_second_chunk)
    with pytest.raises(CommandError):
        run("kt_train")
    assert (last_run().status, last_run().error) == ("failed", "OSError: disk full")
    assert StudentState.objects.filter(version=None).count() == 7
    assert_equals_replay()

    run("kt_train")
    assert (calls, ModelVersion.objects.count()) == ([5, 5, 5, 2], 1)
    assert not StudentState.objects.filter(version=None).exists()


def test_an_answer_that_overtakes_a_replay_is_not_lost(monkeypatch):
    answer("101"), answer("0", student="t")
    replay = rebuilding._replay

    def replay_while_they_answer(students, compiled):
        results = replay(students, compiled)
        if len(students) == 2:
            answer("1", start=9)
        return results

    monkeypatch.setattr(rebuilding, "_replay", replay_while_they_answer)
    run("kt_rebuild")
    assert api.mastery(course="c", student="s")["add"].attempts == 4
    assert_equals_replay()


def test_rolling_back_pins_until_unpinned():
    simulated_course()
    run("kt_train")
    before = run("kt_export", "mastery", "--course", "c")
    simulated_course("other", "c", seed=1)
    run("kt_train")
    assert run("kt_export", "mastery", "--course", "c") != before

    assert "active, pinned" in run("kt_rollback", "--curriculum", "c", "--to", "1")
    assert "pinned" in run("kt_train", "--force")
    assert run("kt_export", "mastery", "--course", "c") == before
    run("kt_rollback", "--curriculum", "c", "--unpin")
    run("kt_train")
    assert active_number() == 3


def test_old_versions_are_pruned_unless_a_state_uses_them(settings):
    settings.KT_PLUGIN = {"KEEP_VERSIONS": 2}
    answer("101")
    for _night in range(4):
        run("kt_train", "--force")
    assert sorted(ModelVersion.objects.values_list("number", flat=True)) == [3, 4]

    settings.KT_PLUGIN = {"KEEP_VERSIONS": 1}
    StudentState.objects.update(version=ModelVersion.objects.get(number=3))
    versions.prune(Curriculum.objects.get().pk)
    assert ModelVersion.objects.count() == 2


def test_training_is_overdue_until_a_nightly_job_looks():
    answer("1")
    assert not health.is_overdue(Curriculum.objects.get())
    for field in ("created_at", "checked_at"):
        Curriculum.objects.update(**{field: timezone.now() - timedelta(days=3)})
        assert health.is_overdue(Curriculum.objects.get())
        run("kt_train")
        assert not health.is_overdue(Curriculum.objects.get())


def test_real_world_accuracy_keeps_what_was_served_through_a_retrain():
    course = simulated_course()
    live = answer("1101")
    run("kt_train")

    errors = [(attempt.correct - attempt.probability) ** 2 for attempt in live]
    accuracy = health.live_accuracy([course])
    assert (accuracy["attempts"], accuracy["rmse"]) == (4, pytest.approx(np.sqrt(np.mean(errors))))
    assert Student.objects.count() == 13
