from kt_plugin import api
from kt_plugin.models import Attempt, Course, Problem, Student
from kt_plugin.services.people.erased import erased_at
from tests.classes import answer, assert_equals_replay
from tests.rest.conftest import Caller, faults


def keys(rows):
    return [row["key"] for row in rows]


def test_creating_a_course_takes_a_permission_and_makes_you_its_instructor(teacher, make_user):
    teacher.post("courses/", {"key": "new"}, 403)
    founder = Caller(make_user("founder", "add_course"))
    made = founder.post("courses/", {"key": "new", "title": "New"})
    assert founder.rows("courses/") == [made]
    assert founder.post("courses/", {"key": "second", "curriculum": "new"})["curriculum"] == "new"
    assert faults(founder.post("courses/", {"key": "c"}, 409)) == [(None, "key")]
    assert faults(founder.post("courses/", {"key": "third", "curriculum": "c"}, 404)) == [(None, "curriculum")]
    assert list(Course.objects.get(key="c").instructors.all()) == [teacher.user]


def test_joining_another_persons_curriculum_takes_the_further_permission(teacher, make_user):
    head = Caller(make_user("head", "add_course", "change_shared_curriculum"))
    assert head.post("courses/", {"key": "new", "curriculum": "c"})["curriculum"] == "c"


def test_an_archived_course_leaves_the_list(teacher):
    (course,) = teacher.rows("courses/")
    assert teacher.patch(f"courses/{course['id']}/", {"archived": True}) == {**course, "archived": True}
    assert teacher.rows("courses/") == []
    assert keys(teacher.rows("courses/", archived=True)) == keys(teacher.rows("courses/", course="c")) == ["c"]


def test_students_are_enrolled_and_edited_but_never_linked(teacher):
    made = teacher.post("students/", {"course": "c", "key": "007", "name": "Simulated 7"})
    teacher.post("students/", {"course": "c", "key": 7})
    assert faults(teacher.post("students/", {"course": "c", "key": "007"}, 409)) == [(None, "key")]
    url = f"students/{made['id']}/"
    assert teacher.patch(url, {"active": False}) == {**made, "active": False}
    assert faults(teacher.patch(url, {"user": teacher.user.pk}, 400)) == [(None, "user")]
    assert (
        keys(teacher.rows("students/", active=True)) == keys(teacher.rows("students/", course="c", student=7)) == ["7"]
    )
    api.link_student(course="c", student="007", user=teacher.user)
    assert [row["linked"] for row in teacher.rows("students/")] == [True, False]


def test_an_instructors_erasure_reaches_only_their_own_course(teacher, make_user):
    pupil = make_user("pupil")
    here, there = (answer("10", course, pupil)[0].student for course in ("c", "elsewhere"))
    teacher.expect(204, "delete", f"students/{here.pk}/")
    assert list(Student.objects.all()) == [there]
    assert {attempt.student for attempt in Attempt.objects.all()} == {there}
    assert (len(erased_at([("c", here.key)])), len(erased_at([("elsewhere", there.key)]))) == (1, 0)


def test_a_duplicate_is_merged_and_a_student_is_moved(teacher):
    duplicate = answer("1", student="old")[0].student
    answer("0", start=1)
    merged = teacher.post(f"students/{duplicate.pk}/merge/", {"into": "s"}, 200)
    api.add_instructor(course="d", user=teacher.user)
    assert teacher.post(f"students/{merged['id']}/move/", {"course": "d"}, 200)["course"] == "d"
    assert [(row["course"], row["attempts"]) for row in teacher.rows("mastery/")] == [("d", 2)]
    assert_equals_replay()


def test_a_move_cannot_reach_a_foreign_course_or_tag_a_shared_curriculum(teacher):
    url = f"students/{answer('1')[0].student_id}/move/"
    api.create_course(course="theirs", curriculum="shared")
    api.create_course(course="mine", curriculum="shared").instructors.add(teacher.user)
    teacher.post(url, {"course": "theirs"}, 404)
    teacher.post(url, {"course": "mine"}, 403)
    assert Problem.objects.get().curriculum.key == "c"


def test_setting_a_problems_tags_replays_those_who_answered_it(teacher):
    url = f"problems/{answer('1')[0].problem_id}/"
    edited = teacher.patch(url, {"skills": ["sub", "mul"], "title": "Three less", "input_type": "choice"})
    assert (edited["skills"], edited["title"], edited["input_type"]) == (["mul", "sub"], "Three less", "choice")
    assert set(api.mastery(course="c", student="s")) == {"mul", "sub"}
    assert teacher.patch(url, {"title": ""})["skills"] == ["mul", "sub"]
    assert teacher.patch(url, {"skills": []})["skills"] == []
    assert_equals_replay()


def test_skills_and_problems_are_created_once_and_found_by_key(teacher):
    skill = teacher.post("skills/", {"course": "c", "key": "add", "title": "Add"})
    assert teacher.patch(f"skills/{skill['id']}/", {"title": " Adding "}) == {**skill, "title": "Adding"}
    assert teacher.rows("skills/", skill="add") == [{**skill, "title": "Adding"}]
    teacher.post("problems/", {"course": "c", "key": "p", "skills": ["add", "sub"]})
    teacher.post("problems/", {"course": "c", "key": "q"})
    teacher.post("skills/", {"course": "c", "key": "add"}, 409)
    teacher.post("problems/", {"course": "c", "key": "p", "skills": []}, 409)
    assert faults(teacher.post("skills/", {"course": "c", "key": "a~~b"}, 400)) == [(None, "key")]
    assert keys(teacher.rows("problems/", skill="sub")) == keys(teacher.rows("problems/", untagged=False)) == ["p"]
    assert keys(teacher.rows("problems/", untagged=True)) == keys(teacher.rows("problems/", problem="q")) == ["q"]
