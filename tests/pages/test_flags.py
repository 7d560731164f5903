import re
from datetime import timedelta

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Flag, Skill, Verdict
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


def notes():
    return dict(Verdict.objects.values_list("attempt__student__key", "note"))


def test_a_note_is_saved_whichever_box_it_is_in_and_whichever_button_is_pressed(teacher, flags):
    ann, ben, old = (flags[name].pk for name in ("Ann", "Ben", "Old"))
    teacher.posts("flags/review/", flag=[ann, ben], decision="dismissed", **{f"note-{ann}": "Fire drill"})
    teacher.posts("flags/review/", confirmed=old, flag=[ann], note="He said so")
    assert notes() == {"Ann": "Fire drill", "Ben": "", "Old": "He said so"}
    assert "1 note saved" in teacher.posts("flags/review/", save_note=ben, **{f"note-{ben}": "Late"})
    assert notes()["Ben"] == "Late"


def test_a_colleagues_review_is_left_alone_by_a_page_that_has_not_seen_it(teacher, flags):
    ann, ben = flags["Ann"].pk, flags["Ben"].pk
    teacher.posts("flags/review/", confirmed=ann, note="First")
    said = teacher.posts("flags/review/", flag=[ann, ben], decision="dismissed")
    assert "1 flag dismissed" in said
    assert "were left alone" in said
    seen = {f"version-{ann}": Verdict.objects.get(pk=ann).version}
    teacher.posts("flags/review/", save_note=ann, **seen, **{f"note-{ann}": "Second"})
    assert "left alone" in teacher.posts("flags/review/", save_note=ann, **seen, **{f"note-{ann}": "Third"})
    assert "left alone" in teacher.posts("flags/review/", undo=ann, **seen)
    assert (Verdict.objects.get(pk=ann).decision, notes()["Ann"]) == ("confirmed", "Second")


def test_a_confirmed_flag_counts_after_the_model_drops_it_but_not_after_a_regrade(teacher, flags):
    flag, student = flags["Ann"], f"students/{flags['Ann'].student_id}/"
    teacher.posts("flags/review/", confirmed=flag.pk)

    def told():
        sheet = re.search(r"slips[^:]*: (\d).* by the teacher: (\d)", teacher.reads(f"{student}summary/?flags=1"))
        chart = len(
            re.findall(
                r'class="kt-flagged" d="M[^"]',
                teacher.html(student).partition("kt-tiles")[2].partition("Latest answers")[0],
            )
        )
        return (
            sheet and sheet.groups(),
            chart,
            teacher.downloads("students/?csv")[0]["flagged"],
            teacher.downloads("skills/?csv&q=add")[0]["flagged"],
        )

    before = told()
    Flag.objects.filter(pk=flag.pk).delete()
    assert told() == before == (("1", "1"), 1, "1", "2")
    Attempt.objects.filter(pk=flag.pk).update(correct=True)
    assert told() == (None, 0, "0", "1")


def test_a_students_flags_are_found_once_they_are_reviewed(teacher, flags):
    flag = flags["Ann"]
    teacher.posts("flags/review/", confirmed=flag.pk)
    assert flag.reason in teacher.reads(f"flags/?period=all&student={flag.student_id}")
    assert "Confirmed: 1" in teacher.reads(f"flags/?show=waiting&student={flag.student_id}")
