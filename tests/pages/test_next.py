"""Suggestions and practice sets for a teacher, and a student's own page."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.template import Context, RequestContext, Template
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import Course, Flag, Problem, Skill
from tests.classes import answer
from tests.pages.browsing import HOSTILE, body, words
from tests.reports.test_recommendations import needs, stock


def student_page(teacher):
    return teacher.reads(f"students/{teacher.student('s').pk}/")


def test_each_skill_that_needs_help_has_suggestions_or_says_why_not(teacher):
    stock(add=1, carry=1)
    needs("carry", "add")
    answer("000", skills=["carry"])
    answer("000", skills=["fresh"], timestamp=timezone.now())
    for _answer in range(3):
        api.record_attempt(course="c", student="s", skills=["unnamed"], correct=False)
    answer("1" * 8, skills=["known"], start=10)
    said = student_page(teacher)
    assert re.search(r"Try: add-new-0 \d+% chance · From its prerequisite, add Try: carry-new-0", said)
    assert "A prerequisite of carry" in said
    assert said.count("within the last hour") == said.count("have no names") == 1
    assert re.search("known . Mastered Review due", said)


def test_with_nothing_to_suggest_the_page_says_why(teacher):
    api.record_attempt(course="c", student="s", problem="untagged", correct=True)
    assert "it takes a named problem that is tagged" in student_page(teacher)
    answer("1" * 8, timestamp=timezone.now())
    assert "every suitable problem within the last hour" in student_page(teacher)
    stock(add=1)
    said = student_page(teacher)
    assert "add-new-0 Extra practice" in said
    assert "Review due" not in said


def test_the_student_pages_queries_do_not_grow_with_the_skills_that_need_help(teacher):
    counts = []
    for skills in ("abcd", "efghijkl"):
        for skill in skills:
            answer("000", skills=[skill])
        with CaptureQueriesContext(connection) as made:
            student_page(teacher)
        counts.append(len(made))
    assert counts[0] == counts[1]


def test_a_group_gets_a_practice_set_from_the_skills_page(teacher):
    stock(add=2, count=1)
    needs("add", "count")
    for student, marks in {"ann": "1000", "bob": "000", "cy": "1" * 8}.items():
        answer(marks, student=student)
    answer("000", student="bob", skills=["count"])
    Problem.objects.filter(key__in=["add-4", "add-5", "add-6", "add-7"]).update(set_aside=True)
    skill = f"skills/{Skill.objects.get(key='add').pk}/"
    page = f"{skill}practice/?group=needs_help"
    assert teacher.url(page) in teacher.html(skill)
    said = teacher.reads(page)
    assert "count : one of this group needs help" in said
    assert "ann bob Problems in the set" in said

    def chosen(query):
        return {row["problem"]: row["seen_by"] + row["solved_by"] for row in teacher.downloads(f"{page}&csv=1{query}")}

    fresh = {"add-new-0": "00", "add-new-1": "00"}
    assert chosen("") == fresh | {"add-0": "21", "add-1": "20", "add-2": "20", "add-3": "10"}
    assert chosen(f"&size=3&student={teacher.student('bob').pk}&student=x") == fresh | {"add-3": "00"}
    assert "Tick at least one" in teacher.reads(f"{page}&size=3&student={teacher.student('cy').pk}")
    assert "Nobody is in this group" in teacher.reads(f"{skill}practice/?group=not_started")
    assert "bob" not in teacher.reads(f"{page}&hide=1")
    Problem.objects.update(set_aside=True)
    assert "no problem to set" in teacher.reads(page)


@pytest.fixture
def pupil(make_user):
    user = make_user("pupil")
    answer("1111111011111111", student=user, skills=["sums"])
    answer("0000000000", student=user, skills=["shares"], start=20)
    answer("101", student="Classmate", skills=["roots"])
    return user


def browser_of(user):
    browser = Client()
    browser.force_login(user)
    return browser


def test_a_student_sees_their_own_progress_in_kind_words(pupil):
    assert Flag.objects.exists()
    said = words(body(browser_of(pupil).get("/kt/")))
    assert "You have mastered a skill" in said
    assert "What to work on next shares Practice here will pay off most" in said
    assert "sums 15 of 16 right ✓ Mastered Review due" in said
    assert "shares 10 answers so far Keep practising" in said
    assert "roots Still to come" in said
    assert not re.search("Classmate|flag|careless|slip|stuck|needs help|wrong|%|teach", said, re.I)


def test_a_student_reaches_each_of_their_courses_and_no_other(pupil, make_user):
    answer("1", course="d", student=pupil, skills=["verbs"])
    answer("1", course="e", skills=["nouns"])
    urls = {course.key: f"/kt/progress/{course.pk}/" for course in Course.objects.all()}
    browser = browser_of(pupil)
    assert urls["d"] in body(browser.get("/kt/"))
    assert "verbs" in body(browser.get(urls["d"]))
    assert browser.get(urls["e"]).status_code == 404
    stranger = browser_of(make_user("stranger"))
    assert [stranger.get(url).status_code for url in ("/kt/", "/kt/progress/", urls["c"])] == [403, 404, 404]


def test_someone_who_teaches_and_studies_reaches_both(teacher):
    assert "My progress" not in teacher.reads("/kt/")
    answer("1", course="d", student=teacher.user, skills=["verbs"])
    assert 'href="/kt/progress/"' in teacher.html("/kt/")
    assert re.search("Courses that I teach.*verbs", teacher.reads("/kt/progress/"))


def test_the_tag_shows_the_signed_in_students_progress_and_nothing_to_others(pupil, make_user, rf):
    def shown(user, argument=""):
        request = rf.get("/")
        request.user = user
        return (
            Template(f"{{% load kt_progress %}}{{% kt_progress {argument} %}}").render(RequestContext(request)).strip()
        )

    Skill.objects.filter(key="sums").update(title=HOSTILE)
    assert shown(pupil) == shown(pupil, '"c"')
    assert HOSTILE in words(shown(pupil))
    assert "<b>" not in shown(pupil)
    assert shown(pupil, '"other"') == shown(pupil, "unset") == shown(make_user("x")) == shown(AnonymousUser()) == ""
    with pytest.raises(ImproperlyConfigured, match="with the request"):
        Template("{% load kt_progress %}{% kt_progress %}").render(Context())


def test_rest_takes_the_scope_and_gives_the_reason(teacher):
    stock(add=3, other=1)
    answer("1" * 8, skills=["known"], timestamp=timezone.now())

    def get(**query):
        return teacher.client.get("/kt/api/v1/recommendations/", {"course": "c", "student": "s", **query})

    def found(**query):
        return [(row["problem"], row["reason"], row["needed_for"]) for row in get(**query).json()["results"]]

    assert found(skills="add", exclude=["add-new-0", "add-new-2"]) == [("add-new-1", "new_skill", None)]
    later = (timezone.now() + timedelta(days=8)).isoformat()
    assert (found(problems="known-0"), found(problems="known-0", at=later)) == ([], [("known-0", "review", None)])
    assert (get(skills="typo").status_code, get(at="soon").status_code) == (404, 400)
