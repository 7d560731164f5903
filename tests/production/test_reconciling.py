import pytest

from kt_plugin import nightly
from kt_plugin.models import StudentState
from tests.classes import assert_equals_replay
from tests.production.conftest import wait_until
from tests.sources.school import School, marks
from tutor_site.practice.models import Section

pytestmark = pytest.mark.service


def test_a_worker_finds_what_the_host_changed_without_a_signal(processes, broker):
    school = School()
    school.a.teachers.add(school.bob)
    Section.teachers.through.objects.all().delete()
    school.answer_silently("101")
    nightly.prepare(spread=True)
    assert (marks(), school.bob.kt_courses.count()) == ("", 1)

    processes.worker()
    wait_until(StudentState.objects.filter(attempts=3, stale=False).exists)
    assert (marks(), school.bob.kt_courses.count()) == ("101", 0)
    assert_equals_replay()
