"""What the host manages is shown as such, and no door takes an edit that the night would reverse."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Problem, Skill, Student
from tests.classes import run
from tests.formats.files import upload
from tests.importing.files import everything
from tests.pages.conftest import Teacher
from tests.rest.conftest import Caller
from tests.sources.school import mapped

MANAGED = "Set by your learning platform"
REFUSED = "comes from your learning platform"


@pytest.fixture
def teacher(school, client, make_user):
    user = make_user("teacher", is_staff=True, is_superuser=True)
    teacher = Teacher(client, user)
    teacher.course = Course.objects.get(key="a")
    school.a.teachers.add(user, school.bob)
    with mapped("ROSTER", student_name="students.username"):
        school.a.students.add(school.ann)
        school.answer("1")
        yield teacher


def stored():
    return everything("a"), list(Course.objects.order_by("pk").values_list("title", "curriculum__title", "instructors"))


def test_the_pages_show_the_hosts_facts_as_such_and_refuse_edits(teacher, school):
    before, problem, skill = stored(), Problem.objects.get(key="q0").pk, Skill.objects.get().pk
    student = f"students/{Student.objects.get().pk}/"
    assert teacher.reads("settings/").count(MANAGED) == 4
    assert not [
        offer for offer in ("Save the title", "Move the course", "Remove") if offer in teacher.reads("settings/")
    ]
    assert teacher.reads("problems/?titles=1").count(MANAGED) == 8
    assert MANAGED in teacher.reads(f"{student}manage/")
    assert "Rename this skill" not in teacher.reads(f"skills/{skill}/")
    for path, data in {
        "settings/title/": {"title": "Mine"},
        "settings/instructors/remove/": {"user": school.bob.pk},
        "settings/content/": {"content": "own"},
        f"{student}rename/": {"name": "Mine"},
        f"skills/{skill}/rename/": {"title": "Mine"},
        "problems/titles/": {"problem": problem, f"title-{problem}": "Mine"},
        "problems/tag/": {"problem": problem, "new_skill": "mine"},
    }.items():
        assert REFUSED in teacher.posts(path, **data), path
    assert stored() == before


def test_rest_the_admin_and_files_leave_them_too(teacher):
    before, caller = stored(), Caller(teacher.user)
    problem, skill, student = Problem.objects.get(key="q0"), Skill.objects.get(), Student.objects.get()
    for path, body in [
        (f"courses/{teacher.course.pk}/", {"title": "Mine"}),
        (f"curricula/{teacher.course.curriculum_id}/", {"title": "Mine"}),
        (f"students/{student.pk}/", {"name": "Mine"}),
        (f"skills/{skill.pk}/", {"title": "Mine"}),
        (f"problems/{problem.pk}/", {"title": "Mine"}),
        (f"problems/{problem.pk}/", {"skills": ["mine"]}),
    ]:
        assert REFUSED in caller.patch(path, body, 409)["detail"]
    caller.patch(f"courses/{teacher.course.pk}/", {"title": "Class a"})
    caller.expect(409, "delete", f"attempts/{Attempt.objects.get().pk}/")
    for record in (problem, skill, student, Attempt.objects.get(), Problem.objects.get(key="q3")):
        address = f"/admin/kt_plugin/{record._meta.model_name}/{record.pk}"
        teacher.client.post(f"{address}/change/", {"title": "Mine", "name": "Mine", "active": "on"})
        assert teacher.client.post(f"{address}/delete/", {"post": "yes"}).status_code == 403
    tags = api.import_qmatrix(course="a", file=upload("problem,problem_title,skill\nq0,Mine,mine\nq1,Mine,add"))
    assert tags.left_out == {"managed": 1}
    api.import_roster(course="a", file=upload(f"student,name\n{student.key},Mine"))
    assert stored() == before


def test_what_the_host_stops_giving_is_the_instructors_again(teacher, school, make_user):
    school.a.title = ""
    school.a.save()
    school.questions[3].delete()
    teacher.posts("settings/title/", title="Mine")
    teacher.posts("problems/tag/", problem=Problem.objects.get(key="q3").pk, new_skill="mine")
    colleague = make_user("colleague")
    teacher.posts("settings/instructors/add/", username="colleague")
    assert "no longer an instructor" in teacher.posts("settings/instructors/remove/", user=colleague.pk)
    run("kt_backfill")
    assert (Course.objects.get(key="a").title, Skill.objects.get(key="mine").problems.count()) == ("Mine", 1)
