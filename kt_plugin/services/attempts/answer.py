"""The record of an answer, which every source translates into."""

import json
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.contrib.auth import get_user_model
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.errors import InvalidInput
from kt_plugin.models import Attempt, Pending, Student
from kt_plugin.models.attempts import DETAILS, clean_details, clean_event_id, clean_mark
from kt_plugin.models.fields import clean_key, clean_skill_keys, clean_text
from kt_plugin.models.host import Account
from kt_plugin.services.content import ProblemKey
from kt_plugin.services.people.finding import Who, clean_who

FIELDS = {"course", "student", "student_name", "problem", "skills", "correct", "score", "event_id", *DETAILS}


class Answer(NamedTuple):
    """Its values are checked. Among the `details`, None is "not supplied"."""

    course: str
    student: Who
    student_name: str
    problem: ProblemKey
    skills: tuple[str, ...]
    correct: bool
    score: float | None
    details: dict[str, Any]
    event_id: str | None
    # If the student was given as a record.
    record: Student | None
    # False if only `correct` was supplied, so that a stored score does not contradict it.
    has_score: bool
    # When it came, if it is live. That is its time unless it has one.
    received: datetime | None
    # As on an `Attempt`.
    origin: str | None = None
    origin_digest: int | None = None

    @classmethod
    def of(cls, given: Any, *, live: bool = True, origin: str | None = None, digest: int | None = None) -> Self:
        """From a dict of `FIELDS`. Raises `InvalidInput`."""
        course, student = clean_key(given["course"], "course"), clean_who(given["student"])
        name = clean_text(given.get("student_name") or "", "student_name")
        skills = () if given.get("skills") is None else clean_skill_keys(given["skills"])
        problem = None if given.get("problem") in (None, "") else clean_key(given["problem"], "problem")
        if not (problem or skills):
            raise InvalidInput(_("Give a problem, or skills."), "problem")
        return cls(
            *(course, student, name, ProblemKey.of(problem, skills), skills),
            *clean_mark(given.get("correct"), given.get("score")),
            clean_details(given),
            origin or clean_event_id(given.get("event_id")),
            given["student"] if isinstance(given["student"], Student) else None,
            given.get("score") is not None,
            timezone.now() if live else None,
            origin,
            digest,
        )

    def as_json(self) -> dict[str, Any]:
        """Of a live one. Times keep their microseconds, which Django's encoder would cut."""
        facts = self._asdict() | {"record": None}
        if isinstance(self.student, Account):
            facts["student"] = [str(self.student.pk)]
        return dict(json.loads(json.dumps(facts, default=datetime.isoformat)))

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> Self:
        student, time = facts["student"], facts["details"]["timestamp"]
        return cls(**facts)._replace(
            student=student if isinstance(student, str) else Account(get_user_model()._meta.pk.to_python(*student)),
            problem=ProblemKey(*facts["problem"]),
            skills=tuple(facts["skills"]),
            details=facts["details"] | {"timestamp": time and datetime.fromisoformat(time)},
            received=datetime.fromisoformat(facts["received"]),
        )

    @property
    def time(self) -> float | None:
        """In seconds since 1970."""
        moment = self.details["timestamp"] or self.received
        return moment.timestamp() if moment else None

    def columns(self) -> dict[str, Any]:
        """Those of its attempt that it alone decides."""
        ids = {"event_id": self.event_id, "origin": self.origin, "origin_digest": self.origin_digest}
        return {"correct": self.correct, "score": self.score, **self.details, **ids}

    def as_attempt(self, **ids: int) -> Attempt:
        """A live one, not yet saved."""
        attempt = Attempt(**self.columns(), **ids, pending=Pending.LIVE)
        attempt.timestamp = attempt.timestamp or self.received or timezone.now()
        return attempt


class Placed(NamedTuple):
    answer: Answer
    course_id: int
    student_id: int
    problem_id: int
    # The keys of the problem's skills, as they now stand.
    tags: tuple[str, ...]

    @property
    def ids(self) -> dict[str, int]:
        return {"course_id": self.course_id, "student_id": self.student_id, "problem_id": self.problem_id}
