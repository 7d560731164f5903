"""A Moodle quiz that comes both by xAPI and as an export."""

import pytest

from kt_plugin.models import Problem, Student
from kt_plugin.services.people.moving import merge_students
from tests.classes import assert_equals_replay
from tests.importing.files import load, moodle, undo
from tests.pages.browsing import body, words
from tests.xapi.senders import outcomes, sitting, stored

NAME = "M7-Week 7-grades.csv"


def at(time, day=2):
    """The export's sittings end at 09:20 on 2 March."""
    return f"2026-03-{day:02}T{time}+00:00"


@pytest.fixture(autouse=True)
def _utc(settings):
    settings.TIME_ZONE = "UTC"


@pytest.mark.parametrize("by_email", [True, False])
def test_an_export_adds_only_the_sittings_that_were_not_sent(sender, by_email):
    sender.send(sitting("ann", "10", by_email=by_email))
    outcome = load(moodle(ann="10", bo="01"), name=NAME)
    assert (outcome.stored, outcome.left_out, Student.objects.count()) == (2, {"streamed": 2}, 2)
    assert "also comes from Moodle by xAPI" in " ".join(outcome.reading.notes)
    again = load(moodle(ann="10", bo="01"), name=NAME)
    assert (again.stored, len(stored("pk"))) == (0, 4)
    undo(again), undo(outcome)
    assert (stored("student__name"), Problem.objects.count()) == (["Ann Pupil"] * 2, 2)


def test_a_name_alone_does_not_make_two_students_one(sender):
    sender.send(sitting("ann", "10", at("09:20:31", day=9)))
    assert [each.matched for each in load(moodle(ann="10"), name=NAME).look_alikes] == [False]


def test_statements_add_only_the_sittings_that_were_not_uploaded(sender):
    outcome = load(moodle(ann="10"), name=NAME)
    for _sending in range(2):
        sender.send(sitting("ann", "10", by_email=True))
    assert (len(stored("pk")), Problem.objects.count(), outcomes()["uploaded"]) == (2, 2, 2)
    # A resit, at a time that another zone could explain.
    sender.send(sitting("ann", "10", at("09:50:10"), by_email=True))
    undo(outcome)
    assert len(stored("pk")) == 4


@pytest.mark.parametrize(
    ("time", "name", "students", "added"),
    [
        ("09:21:02", "grades.csv", 1, 0),
        ("09:22:00", NAME, 1, 2),
        ("14:50:31", NAME, 1, 0),
        ("14:20:31", "M7-Week 8-grades.csv", 1, 2),
        ("15:05:31", "grades.csv", 3, 0),
    ],
)
def test_another_time_zone_is_told_by_the_quizs_name_or_by_the_class(sender, time, name, students, added):
    people = ["ann", "bo", "cy"][:students]
    sender.send([each for who in people for each in sitting(who, "10", at(time), by_email=True)])
    assert load(moodle(**dict.fromkeys(people, "10")), name=name).stored == added


@pytest.mark.parametrize("use_tz", [True, False])
def test_an_export_is_in_the_sites_time_zone(sender, settings, use_tz):
    settings.USE_TZ, settings.TIME_ZONE = use_tz, "Asia/Kathmandu"
    sender.send(sitting("ann", "10", at("03:35:31"), by_email=True))
    load(moodle(ann="10", bo="01"), name="grades.csv")
    sender.send(sitting("bo", "01", at("03:35:02"), by_email=True))
    assert len(stored("pk")) == 4


@pytest.mark.parametrize("export_first", [True, False])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_merge_counts_a_sitting_once_and_for_good(sender, export_first, direction):
    steps = [lambda: load(moodle(ann="101"), name=NAME, match="none"), lambda: sender.send(sitting("ann", "10e"))]
    for step in steps if export_first else steps[::-1]:
        step()
    sender.send(sitting("ann", "11", at("10:00:00", day=5)))
    assert len(stored("pk")) == 7
    merge_students(*list(Student.objects.order_by("pk"))[::direction])
    after = stored("pk")
    assert len(after) == (5 if export_first else 4)
    for step in steps:
        step()
    sender.send(sitting("ann", "10e", by_email=True))
    assert (stored("pk"), Student.objects.count()) == (after, 1)
    assert_equals_replay()


def test_a_quiz_that_was_sent_has_its_page(sender, client, make_user):
    for who, marks in {"ann": "10", "bo": "11"}.items():
        sender.send(sitting(who, marks))
    client.force_login(make_user("head", is_superuser=True))
    quizzes = f"/kt/courses/{Student.objects.earliest('pk').course_id}/quizzes/"
    assert "Week 7 (Moodle) March 2, 2026 2 4 75%" in words(body(client.get(quizzes)))
    assert "2 students sat it · mean mark 75%" in words(
        body(client.get(f"{quizzes}{Problem.objects.earliest('pk').pk}/"))
    )
