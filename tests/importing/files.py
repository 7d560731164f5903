"""Made-up files, and ways to see what an import left."""

import csv
import io

from kt_plugin import api
from kt_plugin.models import Attempt, Problem, Skill, Student
from kt_plugin.reports.exports import EXPORTS
from tests.classes import run
from tests.formats.files import upload


def table(header, *rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *(row.split(",") if isinstance(row, str) else row for row in rows)])
    return text.getvalue()


def plain(*rows):
    """Rows such as "ann,p1,1", with no time or id."""
    return table("student,problem,correct", *rows)


def timed(*rows):
    """Rows such as "ann,p1,1,05", which end in a minute."""
    cells = (row.split(",") for row in rows)
    return table("student,problem,correct,timestamp", *([*row[:3], f"2026-03-02 09:{row[3]}"] for row in cells))


def with_ids(*rows):
    return table("student,problem,correct,event_id", *rows)


def moodle(day=2, **marks):
    """A grades report from marks such as ann="10-". Each student sits it on that day of March."""
    questions = [f"Q. {n} /1.00" for n in range(1, len(next(iter(marks.values()))) + 1)]
    times = [f"{day} March 2026  9:00 AM", f"{day} March 2026  9:20 AM", "20 mins"]
    return table(
        ",".join(["Surname,First name,Email address,State,Started on,Completed,Time taken,Grade/10.00", *questions]),
        *(["Pupil", who.title(), f"{who}@example.com", "Finished", *times, "0", *row] for who, row in marks.items()),
    )


def sheet(**marks):
    """A teacher's own, from marks such as ann="10"."""
    questions = [f"Q{n}" for n in range(1, len(next(iter(marks.values()))) + 1)]
    return table(",".join(["Student", *questions]), *([f"{who}@example.com", *row] for who, row in marks.items()))


def load(content, course="c", name="log.csv", **choices):
    outcome = api.import_file(course=course, file=upload(content, name), **choices)
    taken = outcome.stored + outcome.changed + outcome.already_there
    assert taken + sum(outcome.left_out.values()) == outcome.reading.attempts
    return outcome


def counts(outcome):
    return outcome.stored, outcome.changed, outcome.already_there


def undo(outcome, course="c", **more):
    return api.undo_import(course=course, import_id=outcome.import_id, **more)


def marks(course="c"):
    """Each student's marks in order of arrival, as in {"ann": "101"}, without the domain of an email address."""
    found = {}
    for key, correct in (
        Attempt.objects.filter(course__key=course).order_by("pk").values_list("student__key", "correct")
    ):
        found[key.partition("@")[0]] = found.get(key.partition("@")[0], "") + str(int(correct))
    return found


def tags():
    problems = Problem.objects.filter(hidden=False).order_by("pk")
    return {p.key: sorted(skill.key for skill in p.skills.all()) for p in problems}


def everything(course="c"):
    """The four exports, and the records that no export shows."""
    return {
        **{kind: run("kt_export", kind, "--course", course) for kind in EXPORTS},
        "students": sorted(Student.objects.values_list("course", "key", "name", "active")),
        "problems": sorted(Problem.objects.values_list("key", "title", "skills__key"), key=str),
        "skills": sorted(Skill.objects.values_list("key", "title")),
    }
