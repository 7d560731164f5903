"""Run by test_platform.py, in the LMS's process and in Studio's."""

import pytest
from course_action_state.models import CourseRerunState
from django.core import checks
from opaque_keys.edx.keys import CourseKey
from student.models import CourseAccessRole

from kt_plugin import access
from kt_plugin.conf import options
from kt_plugin.models import Course, Curriculum, Student
from tests.open_edx.doing import Run, person

pytestmark = pytest.mark.usefixtures("live")


def taught_by(user):
    return sorted(access.visible(Course, user).values_list("key", flat=True))


def test_the_sites_own_settings_stand_beside_ours_and_losing_ours_is_an_error(settings):
    assert checks.run_checks() == []
    assert (options().MASTERED_FROM, len(options().INSTRUCTORS)) == (0.85, 1)
    settings.KT_PLUGIN = {"MASTERED_FROM": 0.9}
    assert [each.id for each in checks.run_checks()] == ["kt_plugin.E191"]


def test_staff_teach_the_course_until_their_last_role_goes():
    run, teacher, tester = Run(), person("Teacher"), person("Tester")
    roles = [run.grant(teacher, role) for role in ("instructor", "staff")]
    run.grant(tester, "beta_testers")
    CourseAccessRole.objects.create(user=tester, org="Org", role="staff")
    CourseAccessRole.objects.create(user=tester, course_id=CourseKey.from_string("library-v1:Org+Bank"), role="staff")
    assert list(Course.objects.values_list("key", "title")) == [(str(run.key), "Maths")]
    assert (taught_by(teacher), taught_by(tester)) == ([str(run.key)], [])
    roles[0].delete()
    assert taught_by(teacher) == [str(run.key)]
    CourseAccessRole.objects.filter(user=teacher).delete()
    assert taught_by(teacher) == []


def test_enrolments_are_the_roster_without_the_staff():
    run, teacher = Run(), person("Teacher")
    run.grant(teacher)
    run.enrol(teacher)
    enrolment = run.enrol(person("Learner"))
    assert list(Student.objects.values_list("name", "active")) == [("Learner Example", True)]
    enrolment.is_active = False
    enrolment.save()
    assert list(Student.objects.values_list("active", flat=True)) == [False]


def test_reruns_share_a_curriculum_and_a_course_that_only_has_their_number_does_not():
    first = Run()
    second = first.rerun("course-v1:Elsewhere+Other+2027")
    CourseRerunState.objects.all().delete()
    second.rerun("course-v1:Org+Maths+2028")
    alike, failed = Run("course-v1:Org+Maths+mine"), first.rerun("course-v1:Org+Maths+failed", "failed")
    curricula = list(Course.objects.order_by("pk").values_list("curriculum__key", flat=True))
    assert curricula == [str(each.key) for each in (first, first, first, alike, failed)]
    assert Curriculum.objects.count() == 3
