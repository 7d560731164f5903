"""Run by test_platform.py, in the LMS's process."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from io import StringIO
from unittest import mock

import pytest
from course_action_state.models import CourseRerunState
from courseware.models import StudentModule, StudentModuleHistory
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.utils.http import urlsafe_base64_encode
from openedx.core.djangoapps.content.block_structure import api as block_structure
from openedx.core.djangoapps.user_api.accounts.signals import USER_RETIRE_LMS_MISC

from kt_plugin.models import Attempt, Course, Problem, Skill, Student
from kt_plugin.services import content, courses, workers
from kt_plugin.sources.openedx import tasks
from tests.open_edx.doing import Run, Work, person


@pytest.fixture
def run(live):
    block_structure.PUBLISHED.clear()
    return Run()


@pytest.fixture
def work(run):
    run.enrol(learner := person("Learner"))
    return Work(learner, run.block("halves"))


def marks():
    """Each attempt's number and mark."""
    rows = Attempt.objects.order_by("timestamp", "pk").values_list("attempt_number", "correct", "score")
    return [(number, score or float(correct)) for number, correct, score in rows]


def tags():
    return list(Problem.objects.order_by("key").values_list("title", "skills__title"))


def backfill(*arguments):
    call_command("kt_openedx_backfill", *arguments, stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


@contextmanager
def unheard():
    with mock.patch.object(transaction, "on_commit"):
        yield


def test_each_submission_arrives_with_its_credit_and_is_scored(work):
    work.submit(1)
    work.submit(4)
    assert marks() == [(1, 0.25), (2, 1)]
    assert tags() == [("Halves", "Adding")]
    assert not Attempt.objects.exclude(pending=0).exists()
    assert Student.objects.get().user == work.user


def test_a_try_has_its_own_mark_where_the_platform_keeps_the_highest(work):
    work.submit(3, keep=max)
    work.submit(1, keep=max)
    work.save_draft(1)
    assert marks() == [(1, 0.75), (2, 0.25)]


def test_rescoring_changes_every_try_and_an_override_the_last(work):
    work.submit(0)
    work.submit(4)
    before = list(Attempt.objects.order_by("pk").values_list("pk", "timestamp"))
    work.rescore(4, 0)
    assert marks() == [(1, 1), (2, 0)]
    work.grade(2)
    work.save_draft(0)
    assert marks() == [(1, 1), (2, 0.5)]
    assert list(Attempt.objects.order_by("pk").values_list("pk", "timestamp")) == before


def test_neither_a_learners_reset_nor_more_attempts_is_an_answer(work):
    work.submit(4)
    work.press_reset()
    assert marks() == [(1, 1)]
    work.submit(2)
    work.reset_attempts()
    assert marks() == [(1, 1), (2, 0.5)]
    work.submit(3)
    assert marks() == [(1, 1), (2, 0.5), (1, 0.75)]


def test_deleting_a_learners_state_withdraws_those_answers_alone(run, work):
    work.submit(1)
    Work(work.user, run.block("halves2")).submit(2)
    Work(person("Other"), work.block).submit(3)
    work.module.delete()
    assert marks() == [(1, 0.5), (1, 0.75)]


def test_tasks_may_run_late_twice_and_out_of_turn(work):
    work.submit(1)
    with mock.patch.object(workers, "send", return_value=True) as send:
        work.module.delete()
        work.submit(4)
    assert marks() == [(1, 0.25)]
    for (job, *arguments), _options in reversed(send.call_args_list * 2):
        assert workers.task_name(job) == tasks.follow_openedx_block.name
        tasks.follow_openedx_block(*json.loads(json.dumps(arguments)))
    assert marks() == [(1, 1)]


def test_workers_that_race_store_each_try_once(work):
    def follow(_worker):
        try:
            tasks.follow_openedx_block(work.user.pk, str(work.block.course_key), str(work.block))
        finally:
            connection.close()

    with unheard():
        work.submit(1)
        work.submit(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(follow, range(4)))
    assert (marks(), tags()) == ([(1, 0.25), (2, 1)], [("Halves", "Adding")])


def test_other_blocks_and_open_responses_keep_their_latest_mark(run, work):
    dragging = Work(work.user, run.block("sorting", "drag-and-drop-v2"))
    essay = Work(work.user, run.block("essay", "openassessment"))
    Work(work.user, run.block("film", "video")).save_state(position=3)
    dragging.grade(1)
    dragging.grade(5)
    essay.assess(3, 10)
    essay.assess(6, 10)
    assert marks() == [(None, 1), (None, 0.6)]
    essay.assess(0, 0)
    assert marks() == [(None, 1)]


def test_staffs_own_answers_are_left_out(run, work):
    run.grant(teacher := person("Teacher"))
    Work(teacher, work.block).submit(4)
    backfill()
    assert marks() == []


def test_a_block_is_one_problem_across_reruns_and_better_tags_stay(run, work):
    work.submit(1)
    problem = Problem.objects.get()
    content.set_tags(problem.curriculum_id, {problem.pk: ["fractions"]})
    Skill.objects.filter(key="fractions").update(title="Fractions")
    again = Work(work.user, run.rerun("course-v1:Org+Maths+2027").block("halves"))
    again.submit(4)
    backfill()
    assert (tags(), marks()) == ([("Halves", "Fractions")], [(1, 0.25), (1, 1)])
    again.module.delete()
    assert marks() == [(1, 0.25)]


def test_a_rerun_that_was_given_its_own_content_keeps_it(run):
    course = Course.objects.get(key=str(run.rerun("course-v1:Org+Maths+2027").key))
    courses.move_course(course, own := courses.new_curriculum(course.key, key_chosen=True))
    backfill()
    assert Course.objects.get(pk=course.pk).curriculum == own


def test_an_answer_does_not_wait_for_the_outline(work):
    with mock.patch.object(block_structure, "get_course_in_cache", side_effect=OSError):
        work.submit(4)
    assert (marks(), tags()) == ([(1, 1)], [("", None)])
    backfill()
    assert tags() == [("Halves", "Adding")]


def test_a_teacher_who_typed_a_courses_key_gets_none_of_its_answers(live):
    courses.create_course("course-v1:Org+Maths+2026", instructor=(teacher := person("Teacher")), key_chosen=True)
    with unheard():
        run = Run()
    Work(person("Learner"), run.block("halves")).submit(4)
    assert (Attempt.objects.count(), Attempt.objects.filter(course__instructors=teacher).count()) == (1, 0)


def test_history_loads_as_it_would_have_come_live_and_never_doubles(live):
    with unheard():
        run = Run()
        rerun = run.rerun("course-v1:Org+Maths+2027")
        run.grant(teacher := person("Teacher"))
        run.enrol(learner := person("Learner"))
        work = Work(learner, run.block("halves"))
        work.submit(0)
        work.press_reset()
        work.submit(4)
        work.rescore(1, 4)
        Work(learner, rerun.block("essay", "openassessment", "writing")).assess(1, 2)
    assert f"{run.key}: 2 answers added, 0 changed." in backfill("--course", str(run.key))
    work.submit(2)
    assert f"{run.key}: 0 answers added, 0 changed.\n{rerun.key}: 1 answers added" in backfill()
    assert marks() == [(1, 0.25), (2, 1), (3, 0.5), (None, 0.5)]
    assert tags() == [("Essay", "Writing"), ("Halves", "Adding")]
    assert Course.objects.values("curriculum").distinct().count() == 1
    assert Course.objects.get(instructors=teacher).students.get().active
    assert not Student.objects.filter(state__stale=True).exists()


def test_pruning_the_platforms_history_loses_nothing(work):
    work.submit(1)
    work.submit(2)
    StudentModuleHistory.objects.all().delete()
    backfill()
    work.submit(4)
    assert marks() == [(1, 0.25), (2, 0.5), (3, 1)]


def test_the_backfill_names_what_it_cannot_use_and_loads_the_rest(run, work, caplog):
    with pytest.raises(CommandError, match='no course "nonsense"'):
        backfill("--course", "nonsense")
    with unheard():
        work.submit(1)
        StudentModule.objects.update(state="{")
        Work(work.user, run.block("thirds")).submit(4)
    with pytest.raises(CommandError, match="Not everything"):
        backfill()
    assert f"StudentModule {work.module.pk} cannot be read" in caplog.text
    assert marks() == [(1, 1)]


def test_a_retired_user_is_erased_for_good(run, work):
    work.submit(1)
    with transaction.atomic():
        USER_RETIRE_LMS_MISC.send(None, user=work.user)
    work.rescore(4)
    backfill()
    assert (Student.objects.count(), marks()) == (0, [])


def test_so_is_one_who_was_retired_unheard(run, work):
    work.submit(1)
    with unheard():
        run.enrol(earlier := person("retired__user_1"))
        Work(earlier, work.block).submit(2)
    work.user.username = "retired__user_2"
    work.user.save()
    backfill()
    assert (Student.objects.count(), marks()) == (0, [])


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_submission_survives_the_loss_of_our_tables(work, in_transaction, caplog):
    def break_ours(execute, sql, *rest):
        return execute(sql.replace("kt_plugin_", "missing_"), *rest)

    with connection.execute_wrapper(break_ours), transaction.atomic() if in_transaction else nullcontext():
        work.submit(4)
    assert (work.module.grade, work.state["done"], marks()) == (4, True, [])
    assert "kt_openedx_backfill" in caplog.text
    backfill()
    assert marks() == [(1, 1)]


def test_we_run_no_query_inside_a_submission_and_keep_nothing_of_one_that_is_rolled_back(work):
    seen = []
    noting = connection.execute_wrapper(lambda execute, *query: seen.append(query[0]) or execute(*query))
    with noting, transaction.atomic():
        work.submit(4)
        transaction.set_rollback(True)
    assert [query for query in seen if "kt_plugin" in query] == []


def test_a_failure_of_ours_does_not_fail_a_rerun(run):
    with mock.patch.object(courses, "move_course", side_effect=RuntimeError):
        run.rerun("course-v1:Org+Maths+2027")
    assert CourseRerunState.objects.get().state == "succeeded"


def test_staff_see_their_class_behind_the_platforms_login(run, work, client):
    work.submit(1)
    role, course = run.grant(teacher := person("Teacher")), Course.objects.get()
    assert client.get("/kt/").url == "/login?next=/kt/"
    client.force_login(teacher)
    assert "Maths" in client.get("/kt/", follow=True).text
    assert "Learner Example" in client.get(f"/kt/courses/{course.pk}/students/").text
    assert client.post("/kt/sign-out/").url == "/logout"
    role.delete()
    assert client.get(f"/kt/courses/{course.pk}/students/").status_code == 404


def test_rest_refuses_a_restricted_token_and_changes_to_the_platforms_answers(run, work, client):
    def token(**claims):
        return {"Authorization": f"JWT e30.{urlsafe_base64_encode(json.dumps(claims).encode())}.signature"}

    work.submit(1)
    run.grant(teacher := person("Teacher"))
    client.force_login(teacher)
    assert client.get("/kt/api/v1/courses/", headers=token(is_restricted=False)).json()["results"]
    assert client.get("/kt/api/v1/courses/", headers=token(is_restricted=True)).status_code == 403
    assert client.get("/logout", headers=token(is_restricted=True)).status_code == 200
    assert client.delete(f"/kt/api/v1/attempts/{Attempt.objects.get().pk}/").status_code == 409


def test_the_nightly_command_catches_a_role_that_went_unheard(run):
    run.grant(teacher := person("Teacher"))
    with unheard():
        teacher.courseaccessrole_set.all().delete()
    call_command("kt_train", stdout=StringIO())
    assert not Course.objects.get().instructors.exists()
