"""The pages' place in the Django admin, and its plain lists."""

import re
import subprocess
import sys

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Problem, Student
from tests.classes import answer, assert_equals_replay
from tests.conftest import ROOT
from tests.importing.files import load, table
from tests.pages.browsing import body, routes

LISTS = "/admin/kt_plugin/"


@pytest.fixture
def root(client, make_user):
    client.force_login(make_user("root", is_staff=True, is_superuser=True))
    return client


def test_the_index_leads_a_teacher_to_their_courses_and_links_stay_in_the_admin(teacher):
    teacher.user.is_staff = True
    teacher.user.save()
    answer("0000")
    assert set(re.findall(rf'href="{LISTS}(\w+)/', teacher.html("/admin/"))) == {"course"}
    overview = f"{LISTS}course/{teacher.course.pk}/"
    assert f'href="{overview}"' in teacher.html(f"{LISTS}course/")
    assert f'href="{overview}grid/"' in teacher.html(overview)
    assert '"/kt/' not in teacher.html(overview)


def test_an_attempt_is_added_edited_and_deleted(root):
    first, *_others = answer("00")
    form = {"student": first.student_id, "problem": first.problem_id, "attempt_number": 1, "correct": "on"}

    def counts():
        row = api.mastery(course="c", student="s")["add"]
        assert_equals_replay()
        return row.right, row.attempts

    root.post(f"{LISTS}attempt/add/", form | {"timestamp_0": "2026-03-03", "timestamp_1": "09:00"})
    assert counts() == (1, 3)
    root.post(f"{LISTS}attempt/{first.pk}/change/", form)
    assert counts() == (2, 3)
    root.post(f"{LISTS}attempt/{first.pk}/delete/", {"post": "yes"})
    assert counts() == (1, 2)


def test_an_attempt_cannot_pair_a_student_with_another_curriculums_problem(root):
    (ours,), (theirs,) = answer("1"), answer("1", course="other", student="somebody else")
    response = root.post(f"{LISTS}attempt/add/", {"student": ours.student_id, "problem": theirs.problem_id})
    assert "not in the curriculum" in body(response)
    assert "somebody else" not in body(response)
    assert Attempt.objects.count() == 2


def test_the_lists_cannot_move_records_or_delete_answers_with_them(root):
    (attempt,), (other,) = answer("1"), answer("1", course="other")
    root.post(f"{LISTS}student/{attempt.student_id}/change/", {"name": "Ann", "course": other.course_id})
    root.post(f"{LISTS}course/{attempt.course_id}/change/", {"curriculum": other.course.curriculum_id})
    student = Student.objects.get(name="Ann")
    assert (student.course.key, student.course.curriculum.key) == ("c", "c")
    for model, pk in {Course: attempt.course_id, Student: attempt.student_id, Problem: attempt.problem_id}.items():
        assert root.post(f"{LISTS}{model._meta.model_name}/{pk}/delete/", {"post": "yes"}).status_code == 403
    for route in routes("/admin/"):
        if route.name.endswith("_changelist"):
            assert root.get(route.pattern, {"q": "a"}).status_code == 200


def test_the_pages_work_in_an_unusual_host():
    done = subprocess.run([sys.executable, "-m", "tests.pages.host"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_correcting_an_answer_keeps_its_milliseconds_so_the_next_upload_adds_nothing(root):
    file = table("student,problem,correct,timestamp", "s,p,1,2026-03-02T09:00:00.123Z")
    load(file)
    attempt = Attempt.objects.get()
    address = f"{LISTS}attempt/{attempt.pk}/change/"
    shown = dict(
        re.findall(r'<input type="(?:text|hidden)" name="([\w-]*timestamp_.)" value="([^"]*)"', body(root.get(address)))
    )
    root.post(
        address, {"student": attempt.student_id, "problem": attempt.problem_id, "correct": "on", "hints": 2, **shown}
    )
    assert Attempt.objects.values_list("hints", "timestamp").get() == (2, attempt.timestamp)
    assert load(file).stored == 0


@pytest.mark.parametrize(
    ("start", "edit", "mark"), [(0.5, {"correct": "on"}, 1), (1, {"score": 0.5}, 0.5), (0.5, {"score": 1}, 1)]
)
def test_editing_only_the_tick_or_only_the_score_changes_the_mark(live, admin_client, start, edit, mark):
    attempt = api.record_attempt(course="c", student="s", problem="p", score=start)
    form = {"student": attempt.student_id, "problem": attempt.problem_id, "score": attempt.score or ""}
    form |= {"correct": "on"} if attempt.correct else {}
    assert admin_client.post(f"/admin/kt_plugin/attempt/{attempt.pk}/change/", form | edit).status_code == 302
    assert Attempt.objects.get().mark == mark
