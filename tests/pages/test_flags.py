import re
from datetime import timedelta

import pytest

from kt_plugin import api
from kt_plugin.models import Flag, Skill, Verdict
from tests.classes import answer

WEEK = timedelta(weeks=1) // timedelta(minutes=1)


@pytest.fixture
def flags(teacher):
    """One slip for each student. Old's was three weeks before the others'."""
    answer("1111110", student="Old")
    answer("1111110", student="Ann", start=3 * WEEK)
    answer("1111110", student="Ben", skills=["divide"], start=3 * WEEK + 10)
    return {flag.student.key: flag for flag in Flag.objects.all()}


def listed(teacher, query=""):
    return [row["student"] for row in teacher.downloads(f"flags/?csv&{query}")]


def test_the_queue_has_recent_flags_newest_first_and_filters(teacher, flags):
    assert listed(teacher) == ["Ben", "Ann"]
    assert listed(teacher, "period=all") == ["Ben", "Ann", "Old"]
    assert listed(teacher, f"skill={Skill.objects.get(key='divide').pk}") == ["Ben"]
    assert listed(teacher, "q=an") == listed(teacher, f"student={flags['Ann'].student_id}") == ["Ann"]
    assert listed(teacher, "kind=rushed") == []
    said = teacher.reads("flags/")
    assert flags["Ann"].reason in said
    assert "a prompt to look, not a verdict" in said
    assert "came without the time that each took" in said


def test_verdicts_are_given_to_many_at_once_and_undone(teacher, flags):
    ids = [flags["Ann"].pk, flags["Ben"].pk]
    assert "2 flags dismissed" in teacher.posts("flags/review/", flag=ids, decision="dismissed", note="Fire drill")
    assert listed(teacher) == []
    assert listed(teacher, "show=dismissed&q=ben") == ["Ben"]
    assert set(Verdict.objects.values_list("note", "given_by")) == {("Fire drill", teacher.user.pk)}
    assert "1 review undone" in teacher.posts("flags/review/", flag=ids[0], decision="undo")
    assert listed(teacher) == ["Ann"]


def test_a_reviewed_flag_stays_listed_when_the_model_drops_it(teacher, flags):
    flag = flags["Ben"]
    teacher.posts("flags/review/", flag=flag.pk, decision="confirmed", note="He said so")
    api.tag_problem(course="c", problem=flag.attempt.problem.key, skills=["new"])
    assert not Flag.objects.filter(pk=flag.pk).exists()
    said = teacher.reads("flags/?show=confirmed")
    assert flag.reason in said
    assert "He said so" in said
    assert "had changed" in teacher.posts("flags/review/", flag=flag.pk, decision="dismissed")


def test_a_bad_review_changes_nothing_and_says_why(teacher, flags):
    assert "Tick the flags first" in teacher.posts("flags/review/", decision="dismissed")
    assert "over 2000" in teacher.posts("flags/review/", flag=flags["Ann"].pk, decision="dismissed", note="x" * 2001)
    assert not Verdict.objects.exists()


def test_rates_stand_beside_the_classs_and_leave_out_dismissed_flags(teacher, flags):
    answer("0", student="Cat")
    student, skill = f"students/{flags['Ann'].student_id}/", f"skills/{Skill.objects.get(key='add').pk}/"
    assert "1 of 1 wrong answer may have been careless (100%). The class's rate is 75%." in teacher.reads(student)
    assert "2 of 3 wrong answers may have been careless (67%). Over all skills it is 75%." in teacher.reads(skill)
    assert "Worth a look" not in teacher.reads("students/")
    teacher.posts("flags/review/", flag=flags["Ann"].pk, decision="dismissed")
    assert "careless" not in teacher.reads(student)
    assert re.search(r"the class: 50% .* Ann .*? 0 of 1 \(0%\)", teacher.reads("students/"))
