"""Names that are hidden, and names that two things share."""

import re

import pytest
from django.test import Client

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Skill, StagedUpload, Student, Verdict
from kt_plugin.services.courses import create_course
from tests.classes import answer
from tests.importing.files import load, plain
from tests.pages.browsing import body, named_course, readable_pages, routes


@pytest.mark.parametrize("mount", ["/kt/", "/admin/"])
def test_hidden_names_stay_hidden_on_every_page_and_in_every_download(make_user, client, mount):
    user = make_user("head", is_staff=True, is_superuser=True)
    course = named_course("c", "Plain", user)
    for student in course.students.all():
        Student.objects.filter(pk=student.pk).update(name="Secret Name", key=f"secret-{student.pk}")
    Verdict.objects.update(note="Secret")
    record = load(plain("secret-new,p,1"), name="Secret.csv").import_id
    upload = StagedUpload.objects.create(course=course, created_by=user, file_name="Secret.csv")
    client.force_login(user)
    pages = readable_pages(course, mount)
    grid = next(url for url in pages if url.endswith("grid/"))
    assert "Secret" in body(client.get(grid))
    codes = re.findall(r">(Student \w{5})<", body(client.get(grid, {"hide": 1})))
    assert len(set(codes)) == course.students.count()

    ids = (course.students.first().pk, Attempt.objects.first().pk, record, upload.pk)
    pages += {
        route.url(course=course.pk, pk=pk, object_id=pk, kind="attempts") for route in routes(mount) for pk in ids
    }
    pages += [f"/admin/kt_plugin/attempt/add/?student={ids[0]}", f"/admin/kt_plugin/student/{ids[0]}/change/"]
    for url in pages:
        for query in ("", "csv=1"):
            response = client.get(url + ("&" if "?" in url else "?") + query, follow=True)
            assert "secret" not in body(response).lower(), (url, query)
    assert re.findall(r">(Student \w{5})<", body(client.get(grid, {"q": "secret-new"}))) == codes

    shown = client.post(grid.split(str(course.pk))[0] + "names/", {"next": grid}, follow=True)
    assert (shown.request["PATH_INFO"], "Secret" in body(shown)) == (grid, True)
    assert client.post("/kt/courses/names/", {"next": "//elsewhere.example/"}).url == "/kt/"


@pytest.fixture
def namesakes(teacher):
    for key, skill in (("s1", "k1"), ("s2", "k2")):
        answer("1111110", student=key, skills=[skill])
    Student.objects.update(name="Sam Lee")
    Skill.objects.update(title="Area")
    create_course("b", curriculum=teacher.course.curriculum, instructor=teacher.user)
    create_course("d", instructor=teacher.user)
    Course.objects.update(title="Maths")


def test_two_with_one_name_are_told_apart(teacher, namesakes):
    student = teacher.student("s1").pk
    for path, expected in {
        "grid/": ("Sam Lee (s1)", "Sam Lee (s2)", "Area (k1)", "Area (k2)"),
        "students/": ("Sam Lee (s1)", "Sam Lee (s2)"),
        "flags/": ("Sam Lee (s1)", "Sam Lee (s2)", "Area (k1)", "Area (k2)"),
        "": ("· Area (k1)", "· Area (k2)"),
        f"students/{student}/answers/?skill={Skill.objects.get(key='k1').pk}": ("Answers on Area (k1)",),
        "problems/": ("Area (k1)", "Area (k2)"),
        f"students/{student}/": ("Sam Lee (s1)", "Area (k1)", "Area (k2):"),
        f"students/{student}/manage/": ("Maths (b)", "Maths (d)"),
        "/kt/": ("Maths (b)", "Maths (c)"),
        "/kt/courses/new/": ("Maths (b)", "Maths (c)"),
    }.items():
        assert [label for label in expected if label not in teacher.reads(path)] == [], path
    rows = teacher.downloads("grid/?csv")
    assert (list(rows[0])[2:], rows[0]["student_name"]) == (["Area (k1)", "Area (k2)"], "Sam Lee")
    problem = Attempt.objects.first().problem
    teacher.posts("problems/tag/", problem=problem.pk, new_skill="area (k2)", action="replace")
    assert [skill.key for skill in problem.skills.all()] == ["k2"]


def test_the_admin_tells_them_apart_too_and_filters_attempts_by_course(teacher, namesakes, make_user):
    api.record_attempt(course="b", student="s1", problem="k1-0", correct=True)
    admin = Client()
    admin.force_login(make_user("root", is_staff=True, is_superuser=True))
    listed = admin.get("/admin/kt_plugin/attempt/", {"course": teacher.course.pk})
    assert listed.context["cl"].result_count == 14
    assert all(label in body(listed) for label in ("Sam Lee (s1)", "Maths (c)"))
    assert "Maths (b), Maths (c)" in body(admin.get("/admin/kt_plugin/skill/"))
    query = {"app_label": "kt_plugin", "model_name": "attempt", "field_name": "student", "term": ""}
    picks = [each["text"] for each in admin.get("/admin/autocomplete/", query).json()["results"]]
    assert sorted(picks) == ["(s1, b)", "Sam Lee (s1, c)", "Sam Lee (s2, c)"]
