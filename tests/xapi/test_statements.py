"""The resources, and what becomes of each kind of statement."""

import hashlib
import json
import subprocess
import sys
from datetime import datetime
from urllib.parse import urlencode
from uuid import uuid4

import pytest

from kt_plugin import api
from kt_plugin.errors import InvalidInput
from kt_plugin.formats.xapi import statements
from kt_plugin.models import Problem, Student
from kt_plugin.models.fields import in_seconds
from kt_plugin.rest.xapi import views
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.people.moving import move_student
from tests.classes import assert_equals_replay
from tests.conftest import ROOT
from tests.xapi.senders import NOON, URL, Sender, h5p, outcomes, plain, sitting, stored, voiding


def test_the_resources_are_not_there_until_a_key_is_made(live, client):
    assert [client.get("/kt/xapi/about").status_code, client.post(URL).status_code] == [404, 404]
    Sender()
    assert client.get("/kt/xapi/about").json() == {"version": ["1.0.3"]}
    assert client.post(URL).status_code == 401


def test_starting_a_site_does_not_load_the_receiver():
    script = (
        "import django, sys; django.setup(); import kt_plugin.urls;"
        "print([name for name in sys.modules if name.endswith(('formats.xapi', 'xapi.views', 'xapi.receiving'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "[]"


def test_post_gives_the_ids_in_order_and_put_gives_nothing(sender):
    first, second = str(uuid4()), str(uuid4())
    timed = plain(id=first, timestamp=NOON, result={"success": True, "duration": "PT1M2.5S", "response": "4"})
    ids = sender.send([plain(verb={"id": "urn:viewed"}), timed])
    assert (len(ids), ids[1]) == (2, first)
    assert sender.request(plain("bo"), "PUT", f"?statementId={second}").status_code == 204
    assert stored("student__key", "event_id", "duration", "response") == [
        ("ann@example.com", f"xapi:{first}", 62.5, "4"),
        ("bo@example.com", f"xapi:{second}", None, None),
    ]
    assert in_seconds(stored("timestamp")[0]) == datetime.fromisoformat(NOON).timestamp()
    assert sender.request(b"", "GET").status_code == 405
    assert_equals_replay()


@pytest.mark.parametrize(
    ("result", "mark"),
    [
        ({"success": False}, 0),
        ({"success": True, "score": {"scaled": 0.8}}, 0.8),
        ({"score": {"raw": 3, "min": 2, "max": 6}}, 0.25),
        ({"score": {"raw": 0, "min": -1, "max": 2}}, 0),
        ({"score": {"scaled": -0.5}}, 0),
        ({"success": True, "score": {"raw": 3}}, 1),
        ({"score": {"raw": 3}}, None),
        ({"completion": True}, None),
    ],
)
def test_marks(result, mark):
    assert (statements.read(plain(result=result)).answer or {}).get("score") == mark


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"actor": {"name": "Ann"}}, "actor needs one of"),
        ({"actor": {"mbox": "ann@example.com"}}, "actor.mbox must be"),
        ({"id": "12"}, "id must be a UUID"),
        ({"verb": {"id": "answered"}}, "verb.id must be an IRI"),
        ({"verb": voiding("")["verb"]}, "object.objectType is missing"),
        ({"object": {"objectType": "activity", "id": "urn:a"}}, "object.objectType must be"),
        ({"result": {"success": "true"}}, "result.success must be true or false"),
        ({"result": {"score": {"scaled": 1.1}}}, "result.score.scaled must be from"),
        ({"result": {"duration": "P1W1D"}}, "result.duration must be"),
        ({"timestamp": "yesterday"}, "timestamp must be"),
        ({"context": {"contextActivities": {"parent": [{}]}}}, "parent.0.id is missing"),
        ({"context": None}, "context must be an object"),
        ({"Actor": {}}, "can only have"),
    ],
)
def test_a_malformed_statement_is_named_by_its_place(change, said):
    with pytest.raises(InvalidInput, match=said):
        statements.read(plain() | change)


def test_a_bad_request_stores_nothing(sender, monkeypatch):
    same, deep = str(uuid4()), plain(result={"extensions": {"urn:a": json.loads("[" * 30 + "]" * 30)}})
    refused = [
        sender.request([plain(), {}]),
        sender.request([plain(id=same), plain("bo", id=same.upper())]),
        sender.request(plain(), headers={"x-experience-api-version": "0.95"}),
        sender.request(plain(), "PUT"),
        sender.request(plain(id=same), "PUT", f"?statementId={uuid4()}"),
        sender.request(plain(), query="?limit=1"),
        sender.request(plain(), content_type="text/plain"),
        sender.request(plain(result={"score": {"raw": float("nan")}})),
        *map(sender.request, (b"{", b"\xff", b"[" * 100_000, deep, None, [[]])),
    ]
    assert [each.status_code for each in refused] == [400] * 14
    assert refused[0].json() == {"error": "Statement 1: actor is missing."}
    monkeypatch.setattr(views, "MAX_STATEMENTS", 2)
    assert sender.request([plain()] * 3).status_code == 413
    monkeypatch.setattr(views, "BODY_BYTES", 100)
    assert sender.request(plain()).status_code == 413
    assert (stored("pk"), outcomes()) == ([], {"refused": 16})
    monkeypatch.setattr(views, "REQUESTS_PER_KEY", views.Rate("none", 0, 60))
    assert (response := sender.request(plain())).status_code == 429
    assert response["Retry-After"]


def _broken(value):
    """Copies in which one part is of another kind."""
    yield from (None, [], {}, [None], "", "\x00\ud800" * 400, 10**400, True, -1.5)
    for at, part in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        for other in _broken(part):
            (copy := value.copy())[at] = other
            yield copy


def test_no_part_of_a_known_senders_statement_can_break_the_receiver(sender):
    taken = []
    for each in (copy for sample in (sitting("ann", "1")[1], h5p()) for copy in _broken(sample)):
        try:
            statements.read(each)
        except InvalidInput:
            continue
        taken.append(each)
    assert len(sender.send(taken)) == len(taken) > 300


def test_an_answer_that_cannot_be_used_does_not_cost_the_others(sender):
    group = {"objectType": "Group", "mbox": "mailto:team@example.com"}
    sender.send([plain(timestamp="2999-01-01T00:00:00Z"), plain(actor=group), plain("bo")])
    assert outcomes() == {"unusable": 1, "group": 1, "stored": 1}


def test_attachments_and_forms_are_taken(sender):
    sha2 = hashlib.sha256(b"work").hexdigest()
    named = {"usageType": "urn:work", "display": {}, "contentType": "text/plain", "length": 4, "sha2": sha2}
    body = (
        f"--b\r\nContent-Type: application/json\r\n\r\n{json.dumps(plain(attachments=[named]))}\r\n--b\r\n"
        f"Content-Transfer-Encoding: binary\r\nX-Experience-API-Hash: {sha2}\r\n\r\nwork\r\n--b--"
    ).encode()
    kind = "multipart/mixed; boundary=b"
    assert sender.request(body.replace(b"\nwork", b"\nplay"), content_type=kind).status_code == 400
    assert sender.request(plain(attachments=[named])).status_code == 400
    assert sender.request(body, content_type=kind).status_code == 200
    form = urlencode({**sender.headers, "statementId": uuid4(), "content": json.dumps(plain("bo"))}).encode()
    as_form = {"content_type": "application/x-www-form-urlencoded", "headers": {"authorization": ""}}
    assert sender.request(form, query="?method=PUT", **as_form).status_code == 204
    assert len(stored("pk")) == 2


def test_moodle(sender):
    sender.send(sitting("ann", "10-e"))
    assert stored("student__key", "student__name", "problem__title", "correct", "response") == [
        ("moodle.example.org#317", "Ann Pupil", "Is 0 < 5?", True, "One half"),
        ("moodle.example.org#317", "Ann Pupil", "Is 1 < 5?", False, "2"),
    ]
    assert outcomes() == {"stored": 2, "blank": 1, "unmarked": 1, "no_answer": 1}
    Problem.objects.update(title="Mine")
    sender.send(sitting("ann", "11", "2026-03-02T09:21:00+00:00"))
    assert stored("problem__title", "retry") == [("Mine", False)] * 4


def test_h5p(sender):
    sender.send([h5p(), h5p("b"), h5p(seconds=9), h5p("all", kind="compound")])
    assert (
        stored("problem__title", "score", "response", "duration") == [("Half of 8 & no more?", 0.5, "4; 2", None)] * 3
    )
    assert Problem.objects.count() == 2


def test_a_resend_never_doubles_and_never_changes_an_answer(sender):
    known = str(uuid4())
    first = sender.send([plain(id=known), h5p(), h5p(), *sitting("ann", "10")])
    before = stored("pk", "correct")
    again = [plain("bo", result={"success": False}, id=known.upper()), h5p(), h5p(), *sitting("ann", "01")]
    assert Sender().send(again) == first
    assert (stored("pk", "correct"), len(before), Student.objects.count()) == (before, 4, 2)


def test_a_resend_does_not_bring_back_an_erased_student(sender):
    batch = [plain(id=str(uuid4())), h5p(), *sitting("ann", "10", by_email=True)]
    sender.send(batch)
    api.erase_student(course="c", student="ann@example.com")
    sender.send(batch)
    assert (Student.objects.count(), outcomes()["erased"]) == (0, 4)


def test_a_moved_students_statements_are_known_and_can_be_voided(sender):
    (first,) = sender.send(h5p())
    move_student(Student.objects.get(), ensure_course("d"))
    sender.send([h5p(), h5p("b")])
    assert stored("course__key") == ["d", "d"]
    sender.send(voiding(first))
    assert len(stored("pk")) == 1


@pytest.mark.parametrize("order", [[[0], [1], [0]], [[1], [0]], [[0, 1]], [[1, 0]]])
def test_a_voided_answer_does_not_count_whenever_it_comes(sender, order):
    target = str(uuid4())
    both = [plain(id=target), voiding(target) | {"id": (void := str(uuid4()))}]
    sender.send(plain(question="kept"))
    for batch in order:
        sender.send([both[each] for each in batch])
    sender.send([voiding(void), both[0]])
    assert stored("problem__key") == ["https://quiz.example.org/kept"]
    assert_equals_replay()


def test_another_courses_key_voids_nothing(sender):
    earlier, later = str(uuid4()), str(uuid4())
    sender.send(plain(id=earlier))
    Sender("--course", "d").send([voiding(earlier), voiding(later)])
    sender.send(plain(id=later))
    assert len(stored("pk")) == 2
