import pytest
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from kt_plugin import api, nightly
from kt_plugin.models import Course, Problem, Skill, Student
from tests.classes import assert_equals_replay, run
from tests.sources.school import School, failing_backfill, mapped, marks, unheard
from tutor_site.practice.models import Question, Section, Topic, Unit


def instructors(course="a"):
    return sorted(User.objects.filter(kt_courses__key=course).values_list("username", flat=True))


def roster():
    return dict(Student.objects.filter(course__key="a").values_list("user__username", "active"))


def tags(problem="q0"):
    return sorted(Skill.objects.filter(problems__key=problem).values_list("key", flat=True))


def test_the_backfill_reads_courses_people_and_problems(live, small_chunks):
    with unheard():
        school = School()
        school.a.teachers.add(school.bob)
        school.a.students.add(school.ann)
    run("kt_backfill")
    assert set(Course.objects.values_list("key", "title", "curriculum__key", "curriculum__title")) == {
        ("a", "Class a", "sums", "Sums"),
        ("b", "Class b", "sums", "Sums"),
    }
    assert (instructors(), instructors("b"), roster()) == (["bob"], [], {"ann": True})
    assert (str(Problem.objects.get(key="q3")), str(Skill.objects.get()), tags("q3")) == ("3 + 1?", "Adding", ["add"])


@pytest.mark.parametrize(
    "remove",
    [
        lambda school: school.a.teachers.remove(school.bob),
        lambda school: school.a.teachers.clear(),
        lambda school: school.bob.sections_taught.remove(school.a),
        lambda school: school.bob.sections_taught.clear(),
        lambda school: school.a.delete(),
        lambda school: school.unit.delete(),
    ],
)
def test_an_instructor_loses_access_at_once_and_one_added_by_hand_stays(school, remove):
    api.add_instructor(course="a", user=school.ann)
    school.a.teachers.add(school.bob)
    assert instructors() == ["ann", "bob"]
    remove(school)
    assert instructors() == ["ann"]
    run("kt_backfill")
    assert instructors() == ["ann"]


def test_removals_that_sent_no_signal_are_found_at_night(school):
    school.a.teachers.add(school.ann, school.bob)
    school.a.students.add(school.ann, school.bob)
    school.answer("1")
    Section.teachers.through.objects.all().delete()
    Section.students.through.objects.filter(user=school.ann).delete()
    nightly.prepare()
    assert (instructors(), roster(), marks()) == ([], {"ann": False, "bob": True}, "1")


def test_a_removal_that_is_rolled_back_is_not_followed(school):
    school.a.teachers.add(school.bob)
    with transaction.atomic():
        school.a.teachers.clear()
        transaction.set_rollback(True)
    school.b.save()
    assert instructors() == ["bob"]


def test_a_filter_on_the_way_picks_the_users_and_its_changes_are_followed_at_once(school):
    staff = Group.objects.create(name="staff")
    with mapped("INSTRUCTORS", filter={"teachers__groups__name": "staff", "teachers__is_active": True}):
        school.a.teachers.add(school.ann, school.bob)
        staff.user_set.add(school.bob)
        assert instructors() == ["bob"]
        staff.user_set.set([school.ann])
        assert instructors() == ["ann"]
        with CaptureQueriesContext(connection) as signing_in:
            school.ann.save(update_fields=["last_login"])
        assert len(signing_in) == 1
        school.ann.is_active = False
        school.ann.save()
        assert instructors() == []


def test_a_reverse_relation_is_followed_at_once(school):
    with mapped("INSTRUCTORS", user="answers.user"):
        first, second = school.answer("??")
        first.delete()
        assert instructors() == ["ann"]
        second.user = school.bob
        second.save()
        assert instructors() == ["bob"]


def test_an_instructor_stays_while_any_mapping_lists_them(school, settings):
    helpers = {"model": "auth.User", "course": "sections.key", "user": lambda user: user}
    settings.KT_PLUGIN = settings.KT_PLUGIN | {"INSTRUCTORS": [*settings.KT_PLUGIN["INSTRUCTORS"], helpers]}
    school.a.teachers.add(school.bob)
    school.a.students.add(school.bob)
    school.a.teachers.clear()
    assert instructors() == ["bob"]
    school.a.students.clear()
    assert instructors() == []


def test_a_failing_row_keeps_its_people_and_does_not_shield_another_row(school):
    for section in (school.a, school.b):
        section.teachers.add(school.bob)
    Section.teachers.through.objects.all().delete()
    with mapped("INSTRUCTORS", user=lambda section: 1 / 0 if section.key == "a" else section.teachers):
        assert f"row {school.a.pk}: ZeroDivisionError" in failing_backfill()
    assert (instructors(), instructors("b")) == (["bob"], [])


def test_text_never_makes_an_instructor(school):
    with mapped("INSTRUCTORS", user=lambda section: [school.bob.pk, "bob"]):
        assert "must give instances of the user model" in failing_backfill()
    assert instructors() == []


def test_the_roster_follows_the_host_and_leaves_the_rest_alone(school):
    api.link_student(course="a", student="by hand", user=school.bob)
    school.a.students.add(school.ann)
    school.a.students.clear()
    assert roster() == {"ann": False, "bob": True}
    school.a.students.add(school.ann)
    assert roster() == {"ann": True, "bob": True}
    api.set_active(course="a", student=school.ann, active=False)
    run("kt_backfill")
    assert roster() == {"ann": False, "bob": True}


def test_a_student_with_past_answers_who_is_not_on_the_roster_is_inactive(school):
    school.a.students.add(school.bob)
    school.answer_silently("1")
    run("kt_backfill")
    assert roster() == {"ann": False, "bob": True}


@pytest.mark.parametrize("changes", [{"student": lambda s: 1 / 0}, {"student": lambda s: []}, {"filter": {"key": "z"}}])
def test_a_broken_mapping_does_not_empty_a_roster(school, changes):
    school.a.students.add(school.ann, school.bob)
    with mapped("ROSTER", **changes):
        assert "ROSTER practice.section" in failing_backfill()
    assert roster() == {"ann": True, "bob": True}


def test_a_roster_is_emptied_when_that_is_allowed(school):
    school.a.students.add(school.ann, school.bob)
    Section.students.through.objects.all().delete()
    run("kt_backfill", "--allow-removals", "--course", "b")
    assert roster() == {"ann": True, "bob": True}
    run("kt_backfill", "--allow-removals")
    assert roster() == {"ann": False, "bob": False}


def test_a_roster_of_keys_gives_names_and_links(school):
    with mapped("ROSTER", student="students.username", student_name="students.last_name", user="students"):
        school.a.students.add(school.ann)
        User.objects.update(last_name="Renamed")
        assert "0 added, 1 changed" in run("kt_backfill")
        assert Student.objects.values_list("key", "name", "user").get() == ("ann", "Renamed", school.ann.pk)
    with mapped("ROSTER", student="students.username", user=lambda section: school.bob):
        run("kt_backfill")
        assert Student.objects.get().user == school.bob
    api.link_student(course="a", student="twin", user=school.ann)
    with mapped("ROSTER", student="students.username", user="students"):
        assert "Merge the two" in failing_backfill()
    assert Student.objects.get(key="ann").user is None


def test_the_hosts_tags_win_where_it_has_any(school):
    school.answer("11")
    school.questions[1].topics.clear()
    for problem in ("q0", "q1"):
        api.tag_problem(course="a", problem=problem, skills=["mine"])
    run("kt_backfill")
    assert (tags("q0"), tags("q1")) == (["add"], ["mine"])
    school.questions[0].topics.set([Topic.objects.create(key="carry", title="Carrying")])
    assert {key: row.skill_title for key, row in api.mastery(course="a", student=school.ann).items()} == {
        "carry": "Carrying",
        "mine": "mine",
    }
    assert_equals_replay()


def test_problems_can_name_their_courses(school):
    with mapped("PROBLEMS", curriculum=None, course="unit.sections.key", title=lambda question: "long " * 200):
        Question.objects.create(unit=school.unit, key="new").topics.add(school.topic)
    problem = Problem.objects.get(key="new")
    assert (problem.curriculum.key, len(problem.title), tags("new")) == ("sums", 600, ["add"])


def test_a_course_follows_its_curriculum_with_its_history(school):
    school.answer("10")
    school.a.unit, school.a.title = Unit.objects.create(key="more", title="More sums"), "Renamed"
    school.a.save()
    assert Course.objects.values_list("title", "curriculum__title").get(key="a") == ("Renamed", "More sums")
    assert marks(problem__curriculum__key="more") == "10"
    assert_equals_replay()
