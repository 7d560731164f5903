"""The response of a live answer."""

from decimal import Decimal

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt

ANSWER = {"course": "c", "student": "s", "problem": "p", "correct": False}
pytestmark = pytest.mark.usefixtures("live")


def test_a_response_is_tidied_and_cut():
    cases = [
        *((" 3 /\n\t8\xa0", "3 / 8"), ("e\u0301", "\xe9"), ("a\0\ud800", "a\ufffd\ufffd"), ("", None), (" \n", None)),
        *(("x" * 10**6, "x" * 200), ("x" * 199 + " y", "x" * 199), ("a  " * 300, "a " * 99 + "a")),
        *((0, "0"), (4.0, "4"), (-0.25, "-0.25"), (Decimal("1.50"), "1.50"), (False, "False"), (float("nan"), None)),
    ]
    stored = api.record_attempts(answers=[ANSWER | {"response": given} for given, _text in cases])
    assert [Attempt.objects.get(pk=each.pk).response for each in stored] == [text for _given, text in cases]


def test_what_is_not_text_or_a_number_is_refused():
    with pytest.raises(api.InvalidInput, match="text or a number") as caught:
        api.record_attempt(**ANSWER, response={"choice": 2})
    assert (caught.value.field, Attempt.objects.count()) == ("response", 0)


def test_a_resend_fills_in_a_response_but_cannot_change_one():
    first = api.record_attempt(**ANSWER, event_id="e")
    for response in (7, " 7", None):
        again = api.record_attempt(**ANSWER, event_id="e", response=response)
        assert (again.pk, again.response) == (first.pk, "7")
    with pytest.raises(api.Conflict, match="another response"):
        api.record_attempt(**ANSWER, event_id="e", response=8)
    assert Attempt.objects.get().response == "7"


def test_a_repeat_within_a_batch_fills_it_in_too():
    api.record_attempts(answers=[ANSWER | {"event_id": "e", "response": text} for text in (None, "7")])
    assert Attempt.objects.get().response == "7"
