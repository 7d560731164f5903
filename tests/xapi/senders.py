"""Made-up statements in each sender's manner, and a sender."""

import base64
import json
from uuid import uuid4

from django.test import Client

from kt_plugin.models import Attempt, XapiCount
from tests.classes import run

MOODLE, URL = "https://moodle.example.org", "/kt/xapi/statements"
VERBS = "http://adlnet.gov/expapi/verbs/"
NOON = "2026-03-02T12:00:00Z"


def plain(student="ann", question="q1", result=None, **more):
    return {
        "actor": {"mbox": f"mailto:{student}@example.com"},
        "verb": {"id": f"{VERBS}answered"},
        "object": {"id": f"https://quiz.example.org/{question}"},
        "result": {"success": True} if result is None else result,
        **more,
    }


def voiding(target):
    verb, reference = {"id": f"{VERBS}voided"}, {"objectType": "StatementRef", "id": target}
    return {"actor": {"mbox": "mailto:teacher@example.com"}, "verb": verb, "object": reference}


def sitting(student, marks, time="2026-03-02T09:20:31+00:00", *, course=2, site=MOODLE, by_email=False, quiz=7):
    """A finished Moodle quiz, from marks such as "10-e": right, wrong, blank and an essay."""
    account = {"account": {"homePage": site, "name": str(sum(student.encode()))}}
    actor = {"name": f"{student.title()} Pupil", **({"mbox": f"mailto:{student}@example.com"} if by_email else account)}
    parents = [
        {"id": f"{site}/mod/quiz/attempt.php?attempt={sum((student + time).encode())}&cmid={quiz}"},
        {"id": f"{site}/mod/quiz/view.php?id={quiz}", "definition": {"name": {"en": f"Week {quiz}"}}},
        {"id": f"{site}/course/view.php?id={course}", "definition": {"name": {"en": f"Class {course}"}}},
    ]
    context = {
        "registration": str(uuid4()),
        "extensions": {"http://lrs.learninglocker.net/define/extensions/info": {"http://moodle.org": "4.4"}},
        "contextActivities": {"parent": parents},
    }
    shared = {"actor": actor, "context": context, "timestamp": time}
    chosen = {"http://learninglocker.net/xapi/cmi/choice/response": "One half"}
    results = {
        "1": {"success": True, "response": "one-half", "extensions": chosen},
        "0": {"success": False, "response": "2"},
        "-": {"success": False, "response": ""},
        "e": {"response": None},
    }
    total = {"verb": {"id": f"{VERBS}completed"}, "object": parents[0], "result": {"score": {"raw": 12, "max": 10}}}
    questions = (
        {
            "verb": {"id": f"{VERBS}answered"},
            "object": {
                "id": f"{site}/question/question.php?cmid={quiz}&id={40 + number}",
                "definition": {"name": {"en": "Name"}, "description": {"en": f"Is {number} < 5?"}},
            },
            "result": results[mark],
        }
        for number, mark in enumerate(marks)
    )
    return [shared | each for each in (total, *questions)]


def h5p(part="a", seconds=6.5, kind="choice"):
    definition = {
        "extensions": {"http://h5p.org/x-api/h5p-local-content-id": 3},
        "description": {"en-US": "<p>Half of 8 &amp; no more?</p>\n"},
        "interactionType": kind,
        "choices": [{"id": str(n), "description": {"en-US": f"<div>{text}</div>"}} for n, text in enumerate("42")],
    }
    result = {"score": {"min": 0, "max": 2, "raw": 1, "scaled": 0.5}, "response": "0[,]1", "duration": f"PT{seconds}S"}
    target = {"id": f"https://blog.example.org/h5p/3?subContentId={part}", "definition": definition}
    return plain(result=result, object=target)


class Sender:
    def __init__(self, *arguments, credentials=None):
        self.credentials = credentials or run("kt_xapi_key", *(arguments or ("--course", "c"))).splitlines()[-1]
        self.headers = {
            "authorization": f"Basic {base64.b64encode(self.credentials.encode()).decode()}",
            "x-experience-api-version": "1.0.3",
        }

    def request(self, body, method="POST", query="", content_type="application/json", headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body)
        client = Client(enforce_csrf_checks=True, headers=self.headers | (headers or {}))
        response = client.generic(method, URL + query, content, content_type)
        assert response["X-Experience-API-Version"] == "1.0.3"
        return response

    def send(self, body):
        response = self.request(body)
        assert response.status_code == 200, response.content
        return response.json()


def stored(*columns):
    return list(Attempt.objects.order_by("pk").values_list(*columns, flat=len(columns) == 1))


def outcomes():
    """Of a single key and course."""
    return dict(XapiCount.objects.values_list("outcome", "count"))
