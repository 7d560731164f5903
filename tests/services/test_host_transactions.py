"""Nothing of ours costs the host its transaction. Threads stand for requests, each on a connection of its own."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, connections, transaction

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Problem, Student, locks, sql
from kt_plugin.services.attempts import recording
from kt_plugin.services.people import erasure
from tests.classes import START, answer, assert_equals_replay, export, run
from tests.importing.files import load, plain, undo
from tutor_site.practice.models import Topic

pytestmark = pytest.mark.usefixtures("live")
row_locks = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time")


@pytest.fixture
def elsewhere():
    """Starts a job on another connection, and gives its future."""

    def run(job, *arguments):
        try:
            return job(*arguments)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(16) as threads:
        yield lambda job, *arguments: threads.submit(run, job, *arguments)


@pytest.fixture
def deferred_transactions(live, monkeypatch):
    """SQLite's default, which the example site does not use."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        monkeypatch.setattr(connections["default"], "transaction_mode", None)


def record(student="s", problem="p", course="c", **more):
    return api.record_attempt(course=course, student=student, problem=problem, skills=["add"], correct=True, **more)


@pytest.mark.parametrize("known", ["nothing", "the course", "the students"])
def test_a_class_hands_in_a_new_shuffled_quiz(elsewhere, known):
    for student in {"nothing": [], "the course": ["other"], "the students": range(12)}[known]:
        record(student, "warm")
    gate = threading.Barrier(12)

    def hand_in(student):
        gate.wait()
        with transaction.atomic():
            Topic.objects.create(title=student)
            for question in random.Random(student).sample(range(10), 10):
                record(student, question, student_name="Named")

    for submission in [elsewhere(hand_in, student) for student in range(12)]:
        submission.result()
    assert (Topic.objects.count(), Attempt.objects.exclude(problem__key="warm").count()) == (12, 120)
    assert_equals_replay()


CHANGES = {
    "merge": (lambda: api.merge_students(course="c", duplicate="s", into="t"), ["t"] * 3),
    "erase": (lambda: api.erase_student(course="c", student="s"), []),
    "move student": (lambda: api.move_student(course="c", student="s", to="other"), ["s"] * 3),
    "move course": (lambda: api.move_course(course="c", curriculum="other"), ["s"] * 3),
    "undo": (lambda: api.undo_import(course="c", import_id=Course.objects.get(key="c").imports.get().pk), ["s"] * 2),
}


@row_locks
@pytest.mark.parametrize("then_new", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_at_the_same_moment_fails_no_commit_and_strands_no_answer(elsewhere, monkeypatch, change, then_new):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.1)
    api.create_course(course="other"), load(plain("s,p,1")), api.tag_problem(course="c", problem="p", skills=["add"])
    record("t", "warm")
    job, expected = CHANGES[change]
    with transaction.atomic():
        Topic.objects.create(title="the host's own")
        record(attempt_number=1)
        changing = elsewhere(job)
        time.sleep(0.4)
        record(problem="new" if then_new else "p", attempt_number=1)
    changing.result()
    rows = export("attempts") + export("attempts", "other")
    assert [row["student"] for row in rows if row["problem"] != "warm"] == expected
    assert Topic.objects.count() == 1
    for attempt in Attempt.objects.select_related("student", "course", "problem"):
        assert (attempt.course_id, attempt.problem.curriculum_id) == (
            attempt.student.course_id,
            attempt.course.curriculum_id,
        )
    assert_equals_replay()


@pytest.mark.parametrize("change", ["move student", "move course", "merge"])
def test_an_answer_that_was_placed_just_before_a_change_follows_it(monkeypatch, change):
    api.create_course(course="other"), record(), record("t", "warm")
    place_quickly = recording.place_quickly

    def overtaken(*given):
        placed = place_quickly(*given)
        CHANGES[change][0]()
        return placed

    monkeypatch.setattr(recording, "place_quickly", overtaken)
    record(attempt_number=1, event_id="e")
    student = Student.objects.get(key="t" if change == "merge" else "s")
    assert len([row for row in export("attempts", student.course.key) if row["problem"] == "p"]) == 2
    assert not api.regrade(course="c", event_id="e", correct=False).correct
    assert_equals_replay()


@contextmanager
def held(elsewhere, lock, seconds):
    """Another transaction takes the lock, and keeps it for that long."""
    holding = threading.Event()

    def hold():
        with sql.writing():
            lock()
            holding.set()
            time.sleep(seconds)

    holder = elsewhere(hold)
    holding.wait()
    yield
    holder.result()


@pytest.mark.usefixtures("deferred_transactions")
@pytest.mark.parametrize("rolled_back", [False, True])
def test_an_answer_that_cannot_have_its_lock_is_stored_after_the_commit(elsewhere, monkeypatch, rolled_back):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.05)
    curriculum = record().course.curriculum_id
    with held(elsewhere, lambda: locks.lock_both([curriculum]), 0.6), transaction.atomic():
        # After a read, SQLite does not wait.
        assert Problem.objects.count() == 1
        attempts = [record("new", problem) for problem in "xy"]
        assert [attempt.pk for attempt in attempts] == [None, None]
        transaction.set_rollback(rolled_back)
    stored = list(Attempt.objects.filter(student__key="new").order_by("pk"))
    assert stored == ([] if rolled_back else attempts)
    assert_equals_replay()


@pytest.mark.usefixtures("deferred_transactions")
@pytest.mark.parametrize("door", ["record", "create", "regrade", "instructor", "import", "erase", "update"])
def test_we_wait_for_another_writer_as_the_hosts_own_insert_would(elsewhere, make_user, door):
    first, user = record(), make_user("teacher")
    job = {
        "record": lambda: record().pk,
        "create": lambda: Attempt.objects.create(
            student_id=first.student_id, problem_id=first.problem_id, correct=True
        ),
        "regrade": lambda: api.regrade(attempt=first, correct=False),
        "instructor": lambda: api.add_instructor(course="c", user=user) is None,
        "import": lambda: undo(load(plain("t,p,1"))),
        "erase": lambda: api.erase_student(course="c", student="s"),
        "update": lambda: Attempt.objects.update(hints=1),
    }[door]
    with held(elsewhere, lambda: Topic.objects.create(title="busy"), 0.2), transaction.atomic():
        assert job()


@row_locks
def test_an_attempt_for_a_student_who_is_gone_is_refused_at_once_and_not_at_the_commit():
    (attempt,) = answer("1")
    erasure.erase([attempt.student])
    with transaction.atomic():
        Topic.objects.create(title="the host's own")
        with pytest.raises(api.NotFound):
            Attempt.objects.create(student_id=attempt.student_id, problem=attempt.problem, correct=True)
    assert Topic.objects.exists()


@row_locks
def test_an_answer_that_was_put_off_is_kept_if_its_turn_never_comes(elsewhere, monkeypatch, make_user):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.05)
    curriculum, user = record(event_id="e").course.curriculum_id, make_user("pupil")

    def hand_in():
        with held(elsewhere, lambda: locks.lock_both([curriculum]), 0.6), transaction.atomic():
            transaction.on_commit(lambda: 1 / 0)
            record(user, "new", timestamp=START.replace(microsecond=123456), duration=3)
            with pytest.raises(api.InvalidInput, match="another correct"):
                api.record_attempts(
                    answers=[
                        {"course": "c", "student": "t", "problem": "p", "correct": False, "event_id": e} for e in "fe"
                    ]
                )

    with pytest.raises(ZeroDivisionError):
        hand_in()
    run("kt_train"), run("kt_train")
    attempt = Attempt.objects.exclude(event_id="e").get()
    assert (attempt.student.user, attempt.timestamp.microsecond, attempt.duration) == (user, 123456, 3)


THEN = {
    "link": lambda user: api.link_student(course="c", student="s", user=user),
    "link a newcomer": lambda user: api.link_student(course="c", student="new", user=user),
    "tag": lambda user: api.tag_problem(course="c", problem="p", skills=["other"]),
    "deactivate": lambda user: api.set_active(course="c", student="s", active=False),
    "create": lambda user: Attempt.objects.create(
        student=Student.objects.get(key="t"), problem=Problem.objects.get(), correct=True
    ),
    "bulk create": lambda user: Attempt.objects.bulk_create(
        [Attempt(student=Student.objects.get(key="t"), problem=Problem.objects.get(), correct=True)]
    ),
}


@row_locks
@pytest.mark.parametrize("rival", ["merge", "the same"])
@pytest.mark.parametrize("then", THEN)
def test_other_writes_after_an_answer_cost_no_transaction_either(elsewhere, monkeypatch, make_user, then, rival):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.2)
    record("t"), record()
    user = make_user("pupil")

    def hand_in():
        with transaction.atomic():
            record(attempt_number=1)
            time.sleep(0.3)
            THEN[then](user)

    first = elsewhere(hand_in)
    time.sleep(0.1)
    elsewhere(CHANGES["merge"][0] if rival == "merge" else hand_in).result(), first.result()
    assert_equals_replay()


def test_two_transactions_can_send_the_same_events_in_either_order(elsewhere):
    record()

    def hand_in(events):
        with transaction.atomic():
            for event in events:
                record(event_id=event)
                time.sleep(0.2)

    for submission in [elsewhere(hand_in, events) for events in ("xy", "yx")]:
        submission.result()
    assert Attempt.objects.count() == 3


@pytest.mark.usefixtures("deferred_transactions")
def test_deleting_a_user_waits_for_another_writer_as_it_does_without_us(elsewhere, make_user):
    user = make_user("anyone")
    with held(elsewhere, lambda: Topic.objects.create(title="busy"), 0.2):
        assert user.delete()[0] == 1
