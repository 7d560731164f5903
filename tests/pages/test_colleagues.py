"""A colleague who teaches one of two sections on the same content."""

import pytest

from kt_plugin import api
from kt_plugin.models import Course, Import, Problem
from kt_plugin.services.courses import create_course
from tests.classes import answer
from tests.formats.files import upload
from tests.importing.files import load, plain, sheet, table, tags
from tests.pages.browsing import body, words


@pytest.fixture(autouse=True)
def shared(teacher, make_user):
    create_course("other", title="Not theirs", curriculum=teacher.course.curriculum, instructor=make_user("head"))
    for course in ("c", "other"):
        answer("1", course=course, problem="Shared", skills=["old"])


def test_they_tag_and_title_the_quiz_that_only_their_section_has_taken(teacher):
    record = load(sheet(ann="10"), quiz="w").import_id
    assert "One skill for this whole quiz" in teacher.reads(f"imports/{record}/")
    assert "2 questions tagged" in teacher.posts(f"imports/{record}/tag/", skill="Area")
    first = Problem.objects.get(key="w | Q. 1").pk
    teacher.posts("problems/tag/", every="on", new_skill="Time", action="replace")
    teacher.posts("problems/titles/", problem=first, **{f"title-{first}": "Renamed"})
    assert tags() == {"Shared": ["old"], "w | Q. 1": ["Time"], "w | Q. 2": ["Time"]}
    assert Problem.objects.get(pk=first).title == "Renamed"

    file = upload(table("problem,skill", "Shared,new", "w | Q. 2,new"))
    preview = teacher.client.post(teacher.url("qmatrix/"), {"file": file}, follow=True)
    teacher.client.post(preview.request["PATH_INFO"], {"job": 1, "import": "", "quiz": "none"})
    assert (tags()["Shared"], tags()["w | Q. 2"]) == (["old"], ["new"])
    teacher.posts(f"imports/{Import.objects.latest('pk').pk}/undo/")
    assert tags()["w | Q. 2"] == ["Time"]


def test_answering_a_problem_that_another_teacher_prepared_does_not_make_it_theirs(teacher):
    api.import_qmatrix(course="other", file=upload(table("problem,skill", "Next,Area")))
    load(plain("ann,Next,1"))
    junk = {"problem": Problem.objects.get(key="Next").pk, "new_skill": "Junk", "action": "replace"}
    assert (teacher.client.post(teacher.url("problems/tag/"), junk).status_code, tags()["Next"]) == (403, ["Area"])


def test_what_another_section_relies_on_is_not_offered_and_a_refusal_gives_the_reason(teacher):
    assert 'name="problem"' not in teacher.html("problems/")
    assert "can do all that you can" not in teacher.reads("settings/")
    refused = teacher.client.post(teacher.url("problems/tag/"), {"problem": Problem.objects.get().pk, "new_skill": "x"})
    assert (refused.status_code, tags()) == (403, {"Shared": ["old"]})
    assert "takes a further permission" in words(body(refused))


def test_they_can_start_a_course_on_that_content_and_move_a_student_there(teacher):
    assert "Same content as c" in teacher.reads("/kt/courses/new/")
    teacher.posts("/kt/courses/new/", title="Third", content=teacher.course.pk)
    third = Course.objects.get(title="Third", curriculum=teacher.course.curriculum)
    assert "is now in Third" in teacher.posts(f"students/{teacher.student('s').pk}/move/", section=third.pk)


def test_a_move_that_would_change_the_shared_content_is_not_offered(teacher):
    own = create_course("own", instructor=teacher.user)
    student = answer("1", course="own", student="x")[0].student
    page = teacher.html(f"/kt/courses/{own.pk}/students/{student.pk}/manage/")
    assert 'name="section"' not in page
    assert "They cannot go to c." in words(page)
    assert "Same content as c" not in teacher.reads(f"/kt/courses/{own.pk}/settings/")


def test_content_of_its_own_starts_as_a_copy_of_all_the_problems(teacher):
    api.record_attempt(course="other", student="s", problem="Next week", skills=["new"], correct=True)
    teacher.posts("settings/content/", content="own")
    assert {row["problem"]: row["skills"] for row in teacher.downloads("problems/?csv")} == {
        "Next week": "new",
        "Shared": "old",
    }
