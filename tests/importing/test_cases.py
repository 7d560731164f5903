"""The shared folder's small files, by command and on the pages."""

import pytest
from django.core.management.base import CommandError
from django.db.models import Count

from kt_plugin.models import Attempt, Problem, Skill, Student
from tests.classes import run

# Files, choices, and then the answers stored and those with full marks.
CASES = [
    *((name, {}, 15, 9) for name in ("marksheet-wide.csv", "google-forms.csv", "gradescope.csv", "zipgrade.csv")),
    ("matrix-responses.txt", {}, 15, 9),
    ("dkt-three-line.csv", {}, 7, 4),
    ("points-with-max.csv", {}, 6, 2),
    ("float-full-marks.csv", {}, 5, 5),
    ("extra-credit.csv", {}, 5, 3),
    ("week-1.csv week-2.csv", {}, 8, 4),
    ("dated-1.csv dated-2.csv", {}, 4, 2),
    ("moodle-vietnamese.xlsx", {}, 15, 9),
    # Its two grades, 6.67 and 3.33 out of 10, are three right answers.
    ("moodle-custom-numbers.csv", {}, 6, 3),
    ("moodle-repeated-numbers.csv", {}, 3, 2),
    ("moodle-builds-on-last.csv", {"resits": "changed"}, 4, 3),
    ("canvas-equation-choices.csv", {}, 8, 5),
    ("canvas-question-not-given.csv", {"blanks_wrong": "on"}, 6, 6),
    ("canvas-ungraded-essay.csv", {}, 5, 5),
    ("canvas-skipped-parts.csv", {}, 4, 4),
    ("canvas-french.csv", {}, 1, 1),
    ("datashop-quote-in-input.txt", {}, 5, 3),
    ("datashop-outcomes.txt", {}, 4, 2),
    ("datashop-tutor-performed.txt", {}, 1, 0),
    ("datashop-1969-times.txt", {}, 6, 4),
    ("datashop-skill-varies-by-row.txt", {}, 5, 3),
    ("kdd-long-skill.txt", {}, 2, 1),
    ("assistments-2012.csv", {}, 3, 1),
    ("assistments-2017.csv", {}, 2, 0),
]
COMMANDS = {"upload": "kt_import", "roster": "kt_roster", "qmatrix": "kt_qmatrix"}


@pytest.fixture(params=["command", "pages"])
def bring(request, teacher, shared_data):
    """Imports a case, and returns what the user is told if it is refused."""

    def by_command(name, page="upload", **choices):
        flags = [f"--{key.replace('_', '-')}" + f"={value}" * (value != "on") for key, value in choices.items()]
        try:
            run(COMMANDS[page], str(shared_data / "cases" / name), "--course", "c", *flags)
        except CommandError as refusal:
            return str(refusal)
        return ""

    def on_the_pages(name, page="upload", **choices):
        shown = teacher.upload((shared_data / "cases" / name).read_bytes(), name, page)
        # The page recognises a quiz by itself.
        choices.pop("quiz", None)
        shown = teacher.press("preview", **choices) if choices else shown
        return shown if "cannot be imported" in shown else teacher.press()[:0]

    return by_command if request.param == "command" else on_the_pages


def stored():
    return Attempt.objects.count(), Attempt.objects.filter(correct=True).count()


@pytest.mark.parametrize(("names", "choices", "answers", "right"), CASES, ids=[case[0] for case in CASES])
def test_a_case_gives_its_result(bring, names, choices, answers, right):
    assert [bring(name, **choices) for name in names.split()] == [""] * len(names.split())
    assert stored() == (answers, right)


def test_cases_that_stop_say_why(bring):
    for name, cause in {
        "moodle-whole-marks.csv": "decimal places",
        "moodle-whole-marks-25.csv": "decimal places",
        "moodle-certainty.csv": "Certainty-based",
        "moodle-max-grade-0.csv": "maximum grade is 0",
        "moodle-builds-on-last.csv": "builds on the last",
        "canvas-one-id-several-names.csv": "different people",
    }.items():
        assert cause in bring(name)
    assert stored() == (0, 0)


def answers_by_skill():
    return sorted(Skill.objects.annotate(answers=Count("problems__attempts")).values_list("key", "answers"))


def test_cases_that_put_answers_on_skills(bring):
    for name in ("week-1.csv", "week-2.csv", "datashop-skill-varies-by-row.txt", "matrix-responses.txt"):
        bring(name)
    bring("matrix-q.txt", "qmatrix")
    assert answers_by_skill() == [
        ("Decimals", 4),
        ("Fractions", 4),
        ("Skill 1", 10),
        ("Skill 2", 10),
        ("halves", 2),
        ("thirds", 3),
    ]
    assert Problem.objects.count() == 4 + 2 + 3


@pytest.mark.parametrize("roster", ["roster-name-and-email.csv", "roster-capitals.csv"])
def test_a_roster_and_a_quiz_make_three_students(bring, roster):
    bring(roster, "roster")
    bring("moodle-for-rosters.csv")
    assert (Student.objects.count(), stored()) == (3, (9, 4))


def test_one_quiz_from_two_time_zones(bring):
    for name in ("moodle-zone-a.csv", "moodle-zone-b.csv"):
        bring(name, quiz="w")
    assert stored() == (15, 9)
