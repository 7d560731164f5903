import pytest
from django.core.management import CommandError

from kt_plugin import api, nightly
from kt_plugin.formats.keys import account_key
from kt_plugin.models import Attempt, LtiCourse
from kt_plugin.reports.gradebook import gradebook_rows
from tests.classes import answer
from tests.lti.conftest import course, kt_lti, launch, page_of
from tests.lti.platform import learner


@pytest.fixture
def turn(platform):
    """Sets the switch as the teacher of three students, of whom the last has only begun."""
    platform.members += [learner(each) for each in "abc"]
    browser = launch(platform)
    for name, marks in {"a": "11111111", "b": "00000000", "c": "1"}.items():
        answer(marks, course().key, account_key(platform.url, name))
    return lambda on: browser.post(
        page_of(rest="settings/platform/"), {"link": LtiCourse.objects.get().pk, "grades": on}
    )


def sent(platform):
    scores, platform.scores = platform.scores, []
    return {score["userId"]: score.get("scoreGiven") for score in scores}


def test_grades_go_only_while_the_teacher_has_them_on_and_only_when_they_change(platform, turn):
    nightly.prepare()
    assert (platform.columns, sent(platform)) == ([], {})
    turn("1")
    known = {each: api.mastery(course=course().key, student=account_key(platform.url, each))["add"] for each in "ab"}
    assert sent(platform) == pytest.approx({name: 100 * each.proficiency for name, each in known.items()}, abs=0.051)
    Attempt.objects.filter(student__key=account_key(platform.url, "a")).delete()
    nightly.prepare()
    assert (len(platform.columns), sent(platform)) == (1, {"a": None})
    platform.columns.clear()
    nightly.prepare()
    assert sent(platform).keys() == {"b"}
    turn("0")
    answer("1111", course().key, account_key(platform.url, "b"), start=20)
    nightly.prepare()
    assert sent(platform) == {}


def test_grades_that_fail_are_sent_later(platform, turn, monkeypatch):
    serve, statuses = platform.serve_columns, {'"a"': 400, '"b"': 503}

    def failing(request):
        return next(((code, "", {}) for name, code in statuses.items() if name in request.body), None) or serve(request)

    monkeypatch.setattr(platform, "serve_columns", failing)
    turn("1")
    with pytest.raises(CommandError, match="503"):
        kt_lti("sync")
    del statuses['"b"']
    kt_lti("sync")
    assert (sent(platform).keys(), "refused: 1" in LtiCourse.objects.get().grades_error) == ({"b"}, True)
    statuses.clear()
    kt_lti("sync")
    assert (sent(platform).keys(), LtiCourse.objects.get().grades_error) == ({"a"}, "")


def test_a_teacher_cannot_switch_another_courses_grades(platform):
    launch(platform, context="8", subject="other")
    form = {"link": LtiCourse.objects.get().pk, "grades": "1"}
    launch(platform).post(page_of(rest="settings/platform/"), form)
    assert not LtiCourse.objects.filter(sends_grades=True).exists()


def test_the_gradebook_file_for_moodle_names_a_student_by_their_address(platform):
    platform.members += [learner("a", email="a@example.org")]
    launch(platform)
    assert list(gradebook_rows(course(), layout="moodle"))[1][0] == "a@example.org"
