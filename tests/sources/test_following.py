from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import Attempt, Student
from kt_plugin.services.attempts import writing
from tests.classes import START, assert_equals_replay, run
from tests.sources.school import mapped, marks
from tutor_site.practice.models import Answer, Topic, Unit


def test_a_saved_answer_is_a_live_attempt(school, heard):
    (row,) = school.answer("1")
    attempt = Attempt.objects.get()
    assert (attempt.course.key, attempt.student.user, attempt.problem.key) == ("a", school.ann, "q0")
    assert (attempt.correct, attempt.timestamp, attempt.duration) == (True, START, 20)
    assert attempt.event_id == f"practice.answer:{row.pk}"
    assert attempt.probability is not None
    assert len(heard["attempt_scored"]) == 1
    assert api.mastery(course="a", student=school.ann)["add"].attempts == 1


def test_grading_regrading_ungrading_and_deleting_are_followed(school):
    first, second, third = school.answer("1?0")
    assert marks() == "10"
    for row, mark, expected in [
        (second, True, "110"),
        (third, True, "111"),
        (first, None, "11"),
        (first, False, "011"),
    ]:
        row.correct = mark
        row.save()
        assert marks() == expected
        assert_equals_replay()
    second.delete()
    assert marks() == "01"
    assert_equals_replay()


def test_a_regrade_keeps_the_attempt_and_what_was_predicted_and_a_plain_save_announces_nothing(school, heard):
    (row,) = school.answer("0")
    before = Attempt.objects.values_list("pk", "probability").get()
    row.save()
    row.correct = True
    row.save()
    assert Attempt.objects.values_list("pk", "probability").get() == before
    assert len(heard["attempt_scored"]) == 1


def test_an_answer_given_to_another_student_updates_both(school):
    _, row = school.answer("10")
    row.user, row.section = school.bob, school.b
    row.save()
    assert (marks(student__user=school.ann), marks(student__user=school.bob, course__key="b")) == ("1", "0")
    assert_equals_replay()


def test_a_cascade_is_followed_in_a_number_of_queries_that_does_not_grow(school):
    def queries_to_delete(section, count):
        school.answer_silently("1" * count, section=section)
        run("kt_backfill")
        with CaptureQueriesContext(connection) as queries:
            section.delete()
        return len(queries)

    assert queries_to_delete(school.a, 3) == queries_to_delete(school.b, 60)
    assert marks() == ""
    assert_equals_replay()


def test_values_are_read_from_the_database(school):
    (row,) = school.answer("1")
    row.took = F("took") + timedelta(seconds=5)
    row.correct = False
    row.save(update_fields=["took"])
    assert Attempt.objects.values_list("correct", "duration").get() == (True, 25)


def test_what_the_host_rolls_back_leaves_nothing(school):
    (kept,) = school.answer("1")
    with transaction.atomic():
        school.answer("0", user=school.bob)
        Answer.objects.get(pk=kept.pk).delete()
        transaction.set_rollback(True)
    with transaction.atomic():
        with transaction.atomic():
            school.answer("0", user=school.bob)
            transaction.set_rollback(True)
        school.answer("1")
    assert marks() == "11"
    assert Student.objects.get().user == school.ann


def test_no_query_of_ours_runs_in_the_hosts_transaction(school):
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        school.answer("1")
    assert len(queries) == 1
    assert marks() == "1"


def _bad_sql(*arguments):
    with connection.cursor() as cursor:
        cursor.execute("SELECT nothing FROM nowhere")


@pytest.mark.parametrize("function", [lambda row: 1 / 0, _bad_sql, lambda row: "maybe"])
def test_a_failing_mapping_spares_the_host_and_the_backfill_repairs_it(school, function, caplog):
    (earlier,) = school.answer("1")
    with mapped(correct=function):
        with transaction.atomic():
            school.answer("0")
            earlier.save()
        school.answer("1")
    assert (Answer.objects.count(), marks()) == (3, "1")
    assert "SOURCES practice.answer" in caplog.text
    run("kt_backfill")
    assert marks() == "101"
    assert_equals_replay()


def test_a_failure_of_our_own_spares_the_host(school, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(writing, "add_live", _bad_sql)
        school.answer("1")
    assert (Answer.objects.count(), Student.objects.count()) == (1, 0)
    assert "The next backfill will" in caplog.text


def test_one_bad_row_does_not_stop_the_others_of_its_transaction(school, caplog):
    with transaction.atomic():
        (bad,) = school.answer("0", answered_at=timezone.now() + timedelta(days=30))
        school.answer("11")
    assert marks() == "11"
    assert f"row {bad.pk}: timestamp is too far in the future" in caplog.text


def test_a_row_that_leaves_the_filter_is_withdrawn(school):
    with mapped(filter={"section__key": "a"}):
        row, _ = school.answer("10")
        school.answer("1", section=school.b)
        assert marks() == "10"
        row.section = school.b
        row.save()
    assert marks() == "0"


@pytest.mark.parametrize("how", ["answer", "answer_silently"])
class TestLiveAndInBulk:
    def store(self, school, how, given="1", **fields):
        getattr(school, how)(given, **fields)
        run("kt_backfill")

    def test_a_user_never_takes_over_a_student_with_a_matching_key(self, school, how):
        for key in (f"user:{school.ann.pk}", "ann", str(school.ann.pk)):
            api.record_attempt(course="a", student=key, problem="q3", correct=False)
        self.store(school, how)
        assert (marks(student__user=school.ann), marks(student__user=None)) == ("1", "000")

    def test_a_linked_student_gets_the_users_answers(self, school, how):
        api.link_student(course="a", student="S-17", user=school.ann)
        self.store(school, how)
        assert (Student.objects.count(), marks(student__key="S-17")) == (1, "1")

    def test_a_key_links_nobody(self, school, how):
        with mapped(student="user.username", student_name=lambda row: row.user.username.title()):
            self.store(school, how)
        assert Student.objects.values_list("key", "name", "user").get() == ("ann", "Ann", None)

    def test_functions_and_methods_give_values(self, school, how):
        values = {"score": lambda row: 0.25, "hints": lambda row: 2, "attempt_number": lambda row: 3}
        with mapped(correct=None, student=lambda row: row.user, course="user.get_username", **values):
            self.store(school, how)
        columns = ("course__key", "student__user", "correct", "score", "hints", "attempt_number", "retry")
        assert Attempt.objects.values_list(*columns).get() == ("ann", school.ann.pk, False, 0.25, 2, 3, True)

    @pytest.mark.parametrize("skills", ["question.topics.key", lambda row: {t.key for t in row.question.topics.all()}])
    def test_skills_with_an_answer_tag_only_an_untagged_problem(self, school, how, skills):
        school.questions[0].topics.add(Topic.objects.create(key="carry"))
        with mapped(problem="question", skills=skills):
            self.store(school, how)
            assert set(api.mastery(course="a", student=school.ann)) == {"add", "carry"}
            api.tag_problem(course="a", problem=school.questions[0].pk, skills=["mine"])
            self.store(school, how, "0000")
        assert api.mastery(course="a", student=school.ann)["mine"].attempts == 2

    def test_times_need_no_zone(self, school, how, settings):
        settings.USE_TZ = False
        moment = START.replace(tzinfo=None, microsecond=250)
        self.store(school, how, answered_at=moment)
        assert Attempt.objects.get().timestamp == moment


def test_an_undated_answer_is_dated_when_it_is_first_seen_live(school):
    with mapped(timestamp=None):
        (row,) = school.answer("1")
        seen = Attempt.objects.get().timestamp
        row.correct = False
        row.save()
        school.answer_silently("1")
        run("kt_backfill")
    assert timezone.now() - seen < timedelta(minutes=5)
    assert list(Attempt.objects.order_by("pk").values_list("correct", "timestamp")) == [(False, seen), (True, None)]


def test_deleting_everything_in_the_host_deletes_only_its_answers(school):
    school.answer("11")
    api.record_attempt(course="a", student=school.ann, problem="q3", correct=False)
    Unit.objects.all().delete()
    assert marks() == "0"
    assert_equals_replay()
