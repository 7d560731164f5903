"""Sends problem events through Open edX's own transformers and client. It runs where those are installed.

Only the platform's look-ups of a learner and a course are stood in for.
"""

import sys
from unittest.mock import patch

import django
from django.conf import settings

COURSE = "course-v1:School+M7+2026"
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "event_routing_backends"]


def event(name, minute, block, **data):
    context = {"course_id": COURSE, "user_id": 5, "event_source": "server", "referer": "https://edx.example.org/"}
    data["problem_id"] = f"block-v1:School+M7+2026+type@problem+block@{block}"
    return {"name": name, "timestamp": f"2026-03-02T09:0{minute}:00.123456+00:00", "context": context, "data": data}


def check(minute, block, attempts, *parts):
    """Each part is a question, its answer and whether that is right."""
    submission = {
        f"{block}_{number}_1": {"question": asked, "answer": given, "correct": right, "response_type": "choiceresponse"}
        for number, (asked, given, right) in enumerate(parts, 2)
    }
    marks = {"grade": sum(part[2] for part in parts), "max_grade": len(parts)}
    return event("problem_check", minute, block, submission=submission, attempts=attempts, **marks)


EVENTS = [
    check(1, "half", 1, ("Half of 8?", "2", False)),
    event("edx.grades.problem.submitted", 1, "half", weighted_earned=0, weighted_possible=1),
    check(2, "half", 2, ("Half of 8?", ["4"], True)),
    check(3, "pair", 1, ("A third of 9?", "3", True), ("A fifth of 10?", "5", False)),
    event("edx.grades.problem.submitted", 4, "survey", weighted_earned=0, weighted_possible=0),
]


def main(endpoint, credentials):
    settings.configure(INSTALLED_APPS=APPS, LMS_ROOT_URL="https://edx.example.org", XAPI_AGENT_IFI_TYPE="external_id")
    django.setup()
    from event_routing_backends.models import RouterConfiguration
    from event_routing_backends.processors.xapi import event_transformers, transformer  # noqa: F401
    from event_routing_backends.processors.xapi.registry import XApiTransformersRegistry
    from event_routing_backends.utils.xapi_lrs_client import LrsClient

    statements = []
    with (
        patch.object(transformer, "get_anonymous_user_id", return_value="learner-5"),
        patch.object(transformer, "get_course_from_id", return_value={"display_name": "Maths 7"}),
    ):
        for each in EVENTS:
            made = XApiTransformersRegistry.get_transformer(each).transform()
            statements += made if isinstance(made, list) else [made]
    username, password = credentials.split(":")
    client = LrsClient(endpoint, "1.0.3", RouterConfiguration.AUTH_BASIC, username=username, password=password)
    client.send(statements[0], "problem_check")
    client.bulk_send(statements)


if __name__ == "__main__":
    main(*sys.argv[1:])
