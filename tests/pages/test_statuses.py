"""What the pages say of partial credit, early work, stuck students and the course's criterion."""

import re

import numpy as np
import pytest

from kt_plugin import api
from kt_plugin.engine.predict import Contribution, Explanation
from kt_plugin.models import Skill, Student
from kt_plugin.pages import wording
from kt_plugin.reports.explanations import WORDING, in_words
from kt_plugin.services.training import trainer
from tests.classes import answer, mark, simulated_course


def test_twelve_marks_of_90_percent_show_their_mean_wherever_counts_are(teacher):
    mark([0.9] * 12)
    student, skill = f"students/{teacher.student('s').pk}/", Skill.objects.get().pk
    for page in (student, f"{student}summary/", f"{student}answers/?skill={skill}", f"skills/{skill}/"):
        assert "Mastered" in teacher.reads(page)
        assert "mean mark 90% on 12 answers" in teacher.reads(page)
        assert "0 of 12" not in teacher.reads(page)
    assert "10.8/12" in teacher.reads("grid/")
    assert "mean mark 90% on 12 answers" in teacher.html("grid/")
    assert "90% full marks: 0 of 1" in teacher.reads("problems/")
    for page in (student, f"skills/{skill}/", "students/", "problems/"):
        assert teacher.downloads(f"{page}?csv")[0]["mean_score"] == "0.9"


def test_the_hardest_problem_is_the_one_with_the_lowest_mean_mark(teacher):
    for student in range(5):
        mark([0.9, student > 2], student=str(student))
    assert [row["problem"] for row in teacher.downloads("problems/?sort=hardest&csv")] == ["add-1", "add-0"]


def test_a_student_who_keeps_failing_one_problem_is_on_the_overview(teacher):
    answer("0" * 25, problem="p")
    assert "Who needs help See all 1 s Stuck add: 0 of 1 right, and wrong on the last 25 tries" in teacher.reads()
    assert "Stuck. Too early to say" in teacher.html("grid/")
    assert teacher.downloads("students/?show=help&csv")[0]["student"] == "s"


def test_after_one_quiz_the_overview_points_to_the_skill_that_most_do_not_know(teacher):
    for student in range(26):
        answer("00" if student < 18 else "11", student=f"s{student}", skills=["ratio"])
        answer("0100" if student < 6 else "1111", student=f"s{student}", start=2)
    said = teacher.reads()
    figures = re.search(
        r"re-teach All skills ratio Class proficiency (\d+)% \((\d+).(\d+)%\) Early signs: 18 of 26 lean", said
    )
    level, low, high = map(int, figures.groups())
    assert low < 100 * 8 / 26 < level < high < 65
    assert "Early signs: 12 students lean towards needing help" in said
    assert len(teacher.downloads("students/?show=leaning&csv")) == 12
    assert [row["skill"] for row in teacher.downloads("skills/?csv")] == ["ratio", "add"]
    assert (teacher.reads("grid/").count("…↘ 0/2"), teacher.reads("grid/").count("…↗ 2/2")) == (18, 8)


def test_a_skill_that_one_student_has_tried_does_not_top_the_list(teacher):
    for student in "abc":
        answer("010", student=student)
    answer("000", student="a", skills=["ahead"], start=5)
    assert [row["skill"] for row in teacher.downloads("skills/?csv")] == ["add", "ahead"]


def test_a_status_that_the_record_holds_back_says_why(teacher):
    answer("1" * 8, hints=1)
    why = "8 of 8 right; Mastered needs three different problems without hints"
    assert why in teacher.reads(f"students/{teacher.student('s').pk}/")
    assert why in teacher.html("grid/")


def test_a_teacher_sets_the_criterion_and_every_page_follows(teacher):
    mark([0.75] * 8)
    student = f"students/{teacher.student('s').pk}/"

    def goal_height():
        return float(re.search(r'kt-goal"[^>]*height="([\d.]+)"', teacher.html(student))[1])

    before = goal_height()
    assert "Mastered from 70%, and as Close from 50%" in teacher.posts(
        "settings/criterion/", mastered_from=70, close_from=50
    )
    assert teacher.downloads("grid/?csv")[0]["add"] == "Mastered"
    assert re.search("add ✓ Mastered.*about 70% or more", teacher.reads(f"{student}summary/"))
    assert goal_height() == pytest.approx(1.5 * before, abs=0.2)
    assert "Close must start below Mastered" in teacher.posts("settings/criterion/", mastered_from=60, close_from=60)
    assert teacher.course.mastered_from == 0.7
    assert "Mastered from 80%" in teacher.posts("settings/criterion/", reset=1)


def test_model_health_tests_proficiency_beside_an_average_and_bkt(teacher):
    simulated_course(students=90, skills=4, answers_per_skill=10)
    figures = trainer.train(teacher.course.curriculum_id).scores["statuses"]
    said = teacher.reads("health/")
    for label, name in {
        "pages show)": "proficiency",
        "average of marks": "share_right",
        "BKT's mastery": "mastery",
    }.items():
        assert f"{label} {figures[name]['auc']:.3f} {figures[name]['mastered']:.0%}" in said
    assert len(teacher.downloads("health/?csv=statuses")) == 3
    assert "Overall ability" in teacher.reads("health/parameters/?part=proficiency")
    assert not api.mastery(course="c", student="sim-01")["skill-01"].provisional


@pytest.mark.parametrize("spread", [0.02, 0.5, 5])
def test_reasons_are_at_most_100_points_and_their_rounded_figures_add_up(spread):
    for base, *moves in np.random.default_rng(0).normal(0, spread, (300, 6)).tolist():
        probability = 1 / (1 + np.exp(-base - sum(moves)))
        why = in_words(Explanation(base, list(map(Contribution, WORDING, moves)), 0, []))
        reasons = wording.in_whole_points(why, probability)
        start, end = (int(wording.chance(each).rstrip("%")) for each in (why.base_rate, probability))
        assert start + sum(points for _part, points in reasons) == end
        for part, points in reasons:
            assert abs(points) <= 100
            assert abs(points - 100 * part.change) < 2
            assert min(points * part.log_odds, part.change * part.log_odds) >= 0


def test_failing_one_problem_between_successes_elsewhere_is_stuck_and_not_mastered(teacher):
    answer("1" * 6)
    for burst in range(3):
        answer("0000", problem="hard", start=10 + 5 * burst)
        answer("1", start=14 + 5 * burst)
    row = api.mastery(course="c", student="s")["add"]
    assert (row.stuck, row.status) == (True, "close")
    assert "s Stuck add: 9 of 10 right, and keeps failing the same problem" in teacher.reads()
    assert api.recommend(course="c", student="s")
    answer("1", problem="hard", start=25)
    assert not api.mastery(course="c", student="s")["add"].stuck


def test_a_student_stuck_on_an_untagged_problem_needs_help_too(teacher):
    answer("111")
    answer("0" * 25, problem="p", skills=[], start=5)
    assert "s Stuck Keeps failing a problem that has no skill yet" in teacher.reads()
    assert "A problem with no skill yet Stuck" in teacher.reads("students/?show=help")
    assert list(api.mastery(course="c", student="s")) == ["add"]


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        ([0.55] * 12, "mean mark 55% on 12 answers, the last 8 or more low"),
        ([1] + [0] * 14, "1 of 15 right, the last 8 or more wrong"),
        ([0.75] * 11 + [0.55], "mean mark 73% on 12 answers, few of them high, and the last low"),
    ],
)
def test_a_parent_is_told_no_more_than_the_record_shows(teacher, scores, said):
    mark(scores)
    assert said in teacher.reads(f"students/{teacher.student('s').pk}/summary/")


def test_a_class_that_fails_the_first_quiz_of_a_trained_skill_is_shown_to_have(teacher):
    for student in range(30):
        answer("110111" if student % 2 else "011101", student=f"earlier{student}")
    trainer.train(Skill.objects.get().curriculum_id)
    Student.objects.update(active=False)
    for student in range(26):
        answer("00", student=f"s{student}")
    assert int(re.search(r"Class proficiency (\d+)%", teacher.reads()).group(1)) < 40
