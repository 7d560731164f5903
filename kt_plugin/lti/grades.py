"""Proficiency to the platform's gradebook, by Assignment and Grade Services. Only what has changed is sent."""

import json
import time
from datetime import UTC, datetime
from typing import Any

from django.utils.translation import gettext as _

from kt_plugin.lti import claims
from kt_plugin.lti.client import Client, PlatformError, unreadable
from kt_plugin.models.lti import LtiCourse, LtiMember, LtiRole
from kt_plugin.reports.gradebook import FULL_MARKS, overall_grades

TAG = "kt-proficiency"
COLUMNS_TYPE = "application/vnd.ims.lis.v2.lineitemcontainer+json"
COLUMN_TYPE = "application/vnd.ims.lis.v2.lineitem+json"
SCORE_TYPE = "application/vnd.ims.lis.v1.score+json"
# What a platform says of one student's score, as when it does not grade them. The others can still be sent.
ABOUT_ONE_SCORE = (400, 404, 409, 412, 422)


def _post(client: Client, url: str, media_type: str, body: dict[str, Any]) -> Any:
    return client.send("POST", url, data=json.dumps(body), headers={"Content-Type": media_type})


def _column(client: Client, course: LtiCourse) -> str:
    """It is looked for each time, since a teacher may have deleted it, or its creation's reply may have been lost."""
    if not course.columns_url:
        client.authorise(claims.SCORE_SCOPE)
        return course.column_url
    client.authorise(claims.COLUMN_SCOPE, claims.SCORE_SCOPE)
    listed = (each for page in client.pages(course.columns_url, COLUMNS_TYPE, list) for each in page)
    column = next((each for each in listed if isinstance(each, dict) and each.get("tag") == TAG), None)
    if column is None:
        wanted = {"label": _("Proficiency"), "scoreMaximum": FULL_MARKS, "tag": TAG, "resourceId": TAG}
        column = _post(client, course.columns_url, COLUMN_TYPE, wanted).json(dict)
    if not ((url := claims.part(column, "id", str)) and url.isprintable()):
        raise unreadable()
    return url


def _score(subject: str, grade: float | None) -> dict[str, Any]:
    """One with no grade clears the cell, as after an upload is undone."""
    score = {"userId": subject, "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")}
    if grade is None:
        return score | {"activityProgress": "Initialized", "gradingProgress": "NotReady"}
    marks = {"scoreGiven": grade, "scoreMaximum": FULL_MARKS}
    return score | marks | {"activityProgress": "Completed", "gradingProgress": "FullyGraded"}


def send(client: Client, course: LtiCourse) -> None:
    stored, url = LtiCourse.objects.filter(pk=course.pk), _column(client, course)
    if url != course.graded_url:
        course.members.update(grade=None)
        stored.update(graded_url=url)
    path, mark, query = url.partition("?")
    scores_url, grades, refused = f"{path.rstrip('/')}/scores{mark}{query}", overall_grades(course.outside.course), 0
    for member in course.members.filter(role=LtiRole.STUDENT).order_by("pk"):
        if member.student_id not in grades or (grade := grades[member.student_id]) == member.grade:
            continue
        # A long run must not outlast the teacher's switch, or an erasure.
        if not (row := LtiMember.objects.filter(pk=member.pk, course__sends_grades=True)).exists():
            continue
        try:
            _post(client, scores_url, SCORE_TYPE, _score(member.subject, grade))
        except PlatformError as error:
            if error.status not in ABOUT_ONE_SCORE:
                raise
            refused += 1
        else:
            row.update(grade=grade)
    said = _("Grades that the platform refused: %d. It may not grade those people.") % refused if refused else ""
    stored.update(grades_at=time.time(), grades_error=said)
