"""A host for the tests: the practice app, whose mappings they vary."""

import io
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import override_settings

from kt_plugin.models import Attempt
from tests.classes import START
from tutor_site.practice.models import Answer, Question, Section, Topic, Unit


class School:
    """Sections a and b on one unit, questions q0 to q3 on adding, and the users ann and bob."""

    def __init__(self):
        self.unit = Unit.objects.create(key="sums", title="Sums")
        self.topic = Topic.objects.create(key="add", title="Adding")
        self.a, self.b = (Section.objects.create(key=key, title=f"Class {key}", unit=self.unit) for key in "ab")
        self.questions = [Question.objects.create(unit=self.unit, key=f"q{n}", text=f"{n} + 1?") for n in range(4)]
        self.topic.questions.set(self.questions)
        self.ann, self.bob = (User.objects.create(username=name) for name in ("ann", "bob"))
        self.given = 0

    def rows(self, marks, **fields):
        """Unsaved answers for marks such as "10?", two hours apart. "?" is not graded yet."""
        first, self.given = self.given, self.given + len(marks)
        return [
            Answer(
                **{"section": self.a, "user": self.ann, "answered_at": START + timedelta(hours=2 * n), **fields},
                question=self.questions[n % 4],
                took=timedelta(seconds=20),
                correct={"1": True, "0": False, "?": None}[mark],
            )
            for n, mark in enumerate(marks, first)
        ]

    def answer(self, marks, **fields):
        rows = self.rows(marks, **fields)
        for row in rows:
            row.save()
        return rows

    def answer_silently(self, marks, **fields):
        Answer.objects.bulk_create(self.rows(marks, **fields))
        return list(Answer.objects.order_by("-pk")[: len(marks)])[::-1]


def mapped(kind="SOURCES", **changes):
    """The site's settings with one mapping changed. None takes a key out."""
    mapping = {key: value for key, value in (settings.KT_PLUGIN[kind][0] | changes).items() if value is not None}
    return override_settings(KT_PLUGIN=settings.KT_PLUGIN | {kind: [mapping]})


@contextmanager
def unheard():
    """Changes in the block reach nobody, as those of raw SQL do."""
    with override_settings(KT_PLUGIN={}):
        yield


def marks(**where):
    return "".join(str(int(a.correct)) for a in Attempt.objects.filter(**where).order_by("timestamp", "pk"))


def failing_backfill(*arguments):
    """What a backfill that must fail writes to standard error, with its last word."""
    errors = io.StringIO()
    try:
        call_command("kt_backfill", *arguments, stdout=io.StringIO(), stderr=errors)
    except CommandError as error:
        return errors.getvalue() + str(error)
    raise AssertionError("The backfill did not fail.")
