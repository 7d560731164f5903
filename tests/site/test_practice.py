from datetime import timedelta

import pytest
from django.db.models import F

from kt_plugin import api
from kt_plugin.models import Attempt
from tests.sources.school import School
from tutor_site.practice.forms import AnswerForm
from tutor_site.practice.models import Answer, Question


@pytest.fixture
def school(live, client):
    school = School()
    Question.objects.update(solution="1/2")
    school.a.students.add(school.ann)
    client.force_login(school.ann)
    return school


def ask(client):
    return client.get("/practice/").context["asked"]


def give(client, asked, given):
    return client.post(f"/practice/{asked.pk}/", {"given": given}, follow=True)


def test_a_student_answers_the_recommended_question_timed_by_the_server_and_sees_their_progress(school, client):
    asked = ask(client)
    assert asked.question.key == api.recommend(course="a", student=school.ann)[0].problem
    assert ask(client) == asked
    assert not Attempt.objects.exists()
    Answer.objects.update(shown_at=F("shown_at") - timedelta(seconds=100))
    page = give(client, asked, "1/2")
    assert "Right." in page.text
    assert "1 of 1" in page.text
    assert 100 < Attempt.objects.get(correct=True, student__user=school.ann).duration < 160
    assert page.context["asked"].question != asked.question


def test_a_form_that_is_sent_twice_is_marked_once(school, client):
    asked = ask(client)
    assert "The answer is 1/2." in give(client, asked, "3").text
    give(client, asked, "1/2")
    assert Attempt.objects.get().correct is False


@pytest.mark.parametrize("given", ["", "half", "1/0", "1" * 30])
def test_a_typing_error_is_not_a_wrong_answer(school, client, given):
    assert give(client, ask(client), given).context["form"].errors
    assert not Attempt.objects.exists()


@pytest.mark.parametrize(
    ("text", "given", "right"),
    [("Add.", " 1 / 2 ", True), ("Add.", "2/4", True), ("Add.", "2", False), ("In lowest terms.", "2/4", False)],
)
def test_marking(text, given, right):
    form = AnswerForm({"given": given})
    assert form.is_valid()
    assert form.solves(Question(text=text, solution="1/2")) is right


def test_a_question_left_open_is_timed_afresh(school, client):
    asked = ask(client)
    Answer.objects.update(shown_at=F("shown_at") - timedelta(hours=1))
    assert ask(client) != asked


def test_practice_ends_when_no_question_is_left(school, client):
    for _question in school.questions:
        page = give(client, ask(client), "3")
    assert "That is all for now" in page.text


def test_only_the_student_who_was_asked_can_answer(school, client):
    asked = ask(client)
    client.force_login(school.bob)
    assert give(client, asked, "1/2").status_code == 404
    assert "not a student of any class" in client.get("/practice/").text
    client.logout()
    assert client.get("/practice/").url == "/accounts/login/?next=/practice/"


@pytest.mark.parametrize("path", ["/", "/accounts/login/", "/practice/"])
def test_pages_are_served_under_a_strict_policy_that_they_keep(school, client, path):
    page = client.get(path)
    assert page["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in page["Content-Security-Policy"]
    assert not any(inline in page.text for inline in ("<script", "<style", "style="))


def test_a_long_break_is_not_thinking_time(school, client):
    asked = ask(client)
    Answer.objects.update(shown_at=F("shown_at") - timedelta(hours=14))
    assert "Right." in give(client, asked, "1/2").text
    assert Attempt.objects.get().duration is None


def test_an_answer_that_is_not_counted_says_why(school, client):
    asked = ask(client)
    give(client, asked, "3")
    assert "Only your first answer" in give(client, asked, "1/2").text
    assert "was not counted" in client.get(f"/practice/{asked.pk}/", follow=True).text
