import json
import random
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kt_plugin import api, nightly, tasks
from kt_plugin.models import Attempt, Student
from kt_plugin.services import workers
from kt_plugin.services.attempts import placing, writing
from kt_plugin.sources.orm import backfill
from tests.classes import START, assert_equals_replay, run
from tests.sources.school import School, failing_backfill, mapped, marks, unheard
from tutor_site.practice.models import Answer

pytestmark = pytest.mark.usefixtures("small_chunks")


def everything():
    return {model: list(model.objects.values()) for model in apps.get_app_config("kt_plugin").get_models()}


def test_history_is_loaded_once_and_announces_nothing(school, heard):
    school.answer_silently("1111?11111110")
    assert "SOURCES practice.answer: 13 rows read; 12 added, 0 changed, 0 removed." in run("kt_backfill")
    assert marks() == "111111111110"
    assert not any(heard.values())
    assert not Attempt.objects.exclude(probability=None).exists()
    assert_equals_replay()
    before = everything()
    assert "13 rows read; 0 added, 0 changed, 0 removed." in run("kt_backfill")
    assert everything() == before


def test_changes_and_deletions_that_sent_no_signal_are_found(school):
    rows = school.answer("111111")
    Answer.objects.filter(pk=rows[0].pk).update(correct=False)
    Answer.objects.filter(pk=rows[1].pk).update(correct=None)
    Answer.objects.filter(pk=rows[2].pk).update(user=school.bob)
    with unheard():
        rows[5].delete()
    assert "0 added, 2 changed, 2 removed" in run("kt_backfill")
    assert (marks(student__user=school.ann), marks(student__user=school.bob)) == ("011", "1")
    assert_equals_replay()


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_heard_and_unheard_changes_ends_as_the_host_has_it(school, seed):
    rng = random.Random(seed)
    for _step in range(25):
        who = {"user": rng.choice([school.ann, school.bob]), "section": rng.choice([school.a, school.b])}
        rng.choice([school.answer, school.answer_silently])(rng.choice("110?"), **who)
        row, mark = rng.choice(Answer.objects.order_by("pk")), rng.choice([True, False, None])
        row.correct = mark
        if (action := rng.randrange(6)) == 0:
            Answer.objects.filter(pk=row.pk).update(correct=mark, **who)
        elif action == 1:
            with unheard():
                row.delete()
        elif action < 4:
            (row.save if action == 2 else row.delete)()
    run("kt_backfill", "--allow-removals")
    theirs = Answer.objects.exclude(correct=None).values_list("section__key", "user", "correct", "answered_at")
    assert sorted(Attempt.objects.values_list("course__key", "student__user", "correct", "timestamp")) == sorted(theirs)
    assert_equals_replay()


@pytest.mark.parametrize("changes", [{}, {"problem": lambda row: row.question.key, "prefetch": ["question"]}])
def test_queries_do_not_grow_with_rows_or_students(school, changes, monkeypatch):
    monkeypatch.setattr("kt_plugin.sources.orm.rows.CHUNK", 1000)

    def queries_for(section, count):
        for number in range(count):
            school.answer_silently("1", section=section, user=User.objects.create(username=f"{section.key}{number}"))
        with mapped(**changes), CaptureQueriesContext(connection) as queries:
            backfill.run(backfill.configuration().mappings[-1], backfill.Scope(course=section.key))
        assert Attempt.objects.filter(course__key=section.key).count() == count
        return len(queries)

    assert queries_for(school.a, 2) >= queries_for(school.b, 40) - 2


def test_a_killed_run_keeps_its_work_and_the_next_finishes_it(school, monkeypatch):
    school.answer_silently("1010", user=school.bob)
    school.answer_silently("110110")
    add_past = writing.add_past

    def die_in_the_second_chunk(placed):
        students = add_past(placed)
        if Attempt.objects.count() > 4:
            raise KeyboardInterrupt
        return students

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(writing, "add_past", die_in_the_second_chunk)
        run("kt_backfill")
    assert marks() == "1010"
    assert "10 rows read; 6 added" in run("kt_backfill")
    assert_equals_replay()


def test_an_answer_that_is_saved_during_the_run_is_stored_once_with_its_latest_mark(school, monkeypatch):
    row, _ = school.answer_silently("00")
    were_erased = placing.were_erased

    def regrade_meanwhile(*arguments):
        monkeypatch.setattr(placing, "were_erased", were_erased)
        row.correct = True
        row.save()
        return were_erased(*arguments)

    monkeypatch.setattr(placing, "were_erased", regrade_meanwhile)
    run("kt_backfill")
    assert marks() == "10"
    assert_equals_replay()


def test_attempts_from_elsewhere_are_never_touched_even_with_our_event_ids(school):
    (row,) = school.answer_silently("1")
    for course, number in (("a", row.pk), ("a", row.pk + 1), ("b", row.pk)):
        api.record_attempt(
            course=course, student="x", problem="q0", correct=False, event_id=f"practice.answer:{number}"
        )
    run("kt_backfill", "--allow-removals")
    row.save()
    row.delete()
    assert marks() == "000"


def test_a_source_leaves_another_sources_attempts_alone(school):
    school.answer("11")
    with mapped(name="practice", filter={"section__key": "b"}):
        school.answer_silently("0", section=school.b)
        run("kt_backfill", "--allow-removals")
    assert marks() == "110"


def test_a_regrade_made_here_stands_until_the_hosts_row_changes(school):
    (row,) = school.answer("0")
    api.regrade(attempt=Attempt.objects.get(), score=0.5)
    run("kt_backfill")
    assert Attempt.objects.get().mark == 0.5
    row.correct = True
    row.save()
    assert Attempt.objects.get().mark == 1


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"correct": lambda row: None}, "5 removals were held back"),
        ({"student": lambda row: None}, "5 removals were held back"),
        ({"filter": {"section__key": "typo"}}, "5 removals were held back"),
        ({"course": lambda row: row.sectoin}, "5 of 5 rows could not be used"),
        ({"course": "sectoin.key"}, "did you mean 'section'"),
    ],
)
def test_a_broken_mapping_deletes_no_history(school, changes, complaint):
    school.answer_silently("10110")
    run("kt_backfill")
    with mapped(**changes):
        assert complaint in failing_backfill()
        nightly.prepare()
    assert marks() == "10110"


def test_many_removals_are_followed_when_they_are_allowed(school, monkeypatch):
    rows = school.answer_silently("1" * 12 + "0" * 3)
    run("kt_backfill")
    with unheard():
        Answer.objects.filter(correct=False).delete()
    with monkeypatch.context() as patch:
        patch.setattr(backfill, "MOST_REMOVALS", 2)
        assert "3 removals were held back" in failing_backfill()
    Answer.objects.exclude(pk=rows[0].pk).update(correct=None)
    assert "14 removals were held back" in failing_backfill()
    assert "14 removed" in run("kt_backfill", "--allow-removals")
    assert marks() == "1"
    assert_equals_replay()


@pytest.mark.parametrize("changes", [{}, {"course": lambda r: r.section.key, "timestamp": lambda r: r.answered_at}])
def test_course_and_since_bound_what_is_added_and_removed(school, changes):
    with mapped(**changes):
        early, other = school.answer("0") + school.answer("0", section=school.b)
        with unheard():
            early.delete()
        Answer.objects.filter(pk=other.pk).update(correct=None)
        school.answer_silently("011")
        school.answer_silently("1", section=school.b)
        run("kt_backfill", "--course", "a", "--since", (START + timedelta(hours=6)).isoformat())
        assert (marks(course__key="a"), marks(course__key="b")) == ("011", "0")
        run("kt_backfill", "--course", "b")
        assert (marks(course__key="a"), marks(course__key="b")) == ("011", "1")


def test_a_dry_run_stores_nothing_and_counts_what_a_real_one_does(live):
    with unheard():
        school = School()
        school.a.teachers.add(school.bob)
        school.a.students.add(school.ann)
        rows = school.answer("10110")
    for _round in range(2):
        before, said = everything(), run("kt_backfill", "--dry-run")
        assert everything() == before
        assert said == run("kt_backfill") + "This was a dry run: nothing was stored.\n"
        with unheard():
            school.a.teachers.clear()
            Answer.objects.filter(pk=rows[0].pk).update(correct=False)
            Answer.objects.filter(pk=rows[1].pk).delete()
    assert "1 changed, 1 removed" in said


def test_bad_arguments_are_named(school):
    assert "--since must be a date" in failing_backfill("--since", "last week")
    assert 'nothing for a course "A"' in failing_backfill("--course", "A")
    with mapped(course="section"):
        assert 'nothing for a course "z"' in failing_backfill("--course", "z")
    with mapped(timestamp=None):
        assert '--since needs a "timestamp"' in failing_backfill("--since", "2026-01-01")
    with unheard():
        assert "Nothing is mapped" in failing_backfill()


def test_kt_train_reconciles_in_process_before_it_trains(school, monkeypatch):
    monkeypatch.setattr(workers, "send", lambda *arguments: pytest.fail("kt_train needs no broker"))
    school.answer_silently("10110")
    assert "Read 5 answers" in run("kt_train")


def test_with_workers_the_night_is_a_chain_of_short_tasks(school, monkeypatch):
    rows = school.answer("111111")
    with unheard():
        rows[0].delete()
    school.answer_silently("00000", user=school.bob)
    queue = []
    monkeypatch.setattr(backfill, "TASK_SECONDS", 0)
    monkeypatch.setattr(
        workers, "send", lambda job, *args: not queue.append((workers.task_name(job), json.dumps(args)))
    )
    nightly.prepare(spread=True)
    assert marks() == "111111"
    for name, arguments in queue:
        assert name == tasks.reconcile.name
        tasks.reconcile(*json.loads(arguments))
    assert len(queue) > 8
    assert (marks(), Student.objects.count()) == ("1111100000", 2)
    assert_equals_replay()
