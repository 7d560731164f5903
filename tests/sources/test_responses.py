"""A mapping's `response`."""

from datetime import date

import pytest

from kt_plugin.models import Attempt
from tests.classes import run
from tests.sources.school import mapped


def responses():
    return list(Attempt.objects.order_by("pk").values_list("response", flat=True))


def test_a_backfill_adds_a_newly_mapped_response_to_stored_and_new_answers(school):
    with mapped(response=None):
        school.answer("10")
    school.answer_silently("1")
    with mapped(response="question.text"):
        run("kt_backfill")
        school.answer("0")
    assert responses() == [f"{n} + 1?" for n in range(4)]


@pytest.mark.parametrize(
    ("value", "text"),
    [({"b", "a"}, "a, b"), ({"x": 1}, "{'x': 1}"), (date(2026, 3, 2), "2026-03-02"), (4.0, "4"), ([], None)],
)
def test_whatever_the_host_keeps_costs_no_answer(school, value, text):
    with mapped(response=lambda row: value):
        school.answer("0")
    assert responses() == [text]
