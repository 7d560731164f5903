"""A record of every kind, with a request to each operation that its instructor may make."""

from django.urls import get_resolver

from kt_plugin import api
from kt_plugin.engine.model import Model
from kt_plugin.models import Course, ModelVersion, Problem, TrainingRun, Unit
from kt_plugin.services.verdicts import give_verdict
from tests.classes import answer
from tests.rest.conftest import ROOT

# Counts from the training of the whole curriculum. No id or other figure in a test comes near them.
TRAINED_ON = {"attempts": 987654, "students": 876543}


def operations(patterns=None, prefix="/"):
    """Each method and path under the API's root, from the site's own URL table."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from operations(entry.url_patterns, path)
        elif path.startswith(ROOT):
            yield from ((method, path.removeprefix(ROOT)) for method in entry.callback.operations)


class School:
    """What only the course's instructors may see is called "private", and its curriculum's content "content"."""

    def __init__(self, owner):
        self.keys = {
            "course": "private-course",
            "curriculum": "content-curriculum",
            "student": "private-student",
            "into": "private-twin",
            "skill": "content-skill",
            "problem": "content-skill-0",
        }
        course, student, skills = self.keys["course"], self.keys["student"], [self.keys["skill"]]
        for key in (course, "private-second-course"):
            api.create_course(course=key, curriculum=self.keys["curriculum"]).instructors.add(owner)
        slip = answer("1" * 12 + "0", course, student, skills, student_name="private-name")[-1]
        answer("00", course, self.keys["into"], skills)
        Problem.objects.filter(key=self.keys["problem"]).update(title="content-skill practice")
        give_verdict([slip.flag], "confirmed", note="private-note", user=owner)
        self.course = Course.objects.get(key=course)
        trained = {"curriculum": self.course.curriculum, "scores": TRAINED_ON, **TRAINED_ON}
        version = ModelVersion.objects.create(number=1, parameters=Model.default().to_bytes(), **trained)
        run = TrainingRun.objects.create(
            status="done", outcome="provisional", reason="Only 876543 students", error="private-error", **trained
        )
        self.ids = {
            **dict.fromkeys(("attempts", "flags", "verdicts"), slip.pk),
            "courses": self.course.pk,
            "curricula": self.course.curriculum_id,
            "students": slip.student_id,
            "skills": slip.problem.skills.get().pk,
            "units": Unit.objects.create(curriculum=self.course.curriculum, key="content-unit").pk,
            "problems": slip.problem_id,
            "models": version.pk,
            "runs": run.pk,
        }

    def url(self, path):
        return path.replace("<id>", str(self.ids.get(path.split("/")[0])))

    def body(self, method, path):
        course = self.keys["course"]
        attempt = {"course": course, "student": self.keys["student"], "problem": "new", "correct": True}
        if method in ("get", "delete"):
            return None
        return {
            "attempts/": attempt,
            "attempts/batch/": [attempt],
            "attempts/<id>/": {"correct": True},
            "verdicts/<id>/": {"decision": "dismissed"},
            "courses/": {"key": "new", "curriculum": self.keys["curriculum"]},
            "courses/<id>/": {"title": "new"},
            "students/": {"course": course, "key": "new"},
            "students/<id>/": {"name": "new"},
            "students/<id>/merge/": {"into": self.keys["into"]},
            "students/<id>/move/": {"course": "private-second-course"},
            "skills/": {"course": course, "key": "new"},
            "skills/<id>/": {"title": "new"},
            "units/": {"course": course, "key": "new"},
            "units/<id>/": {"title": "new"},
            "problems/": {"course": course, "key": "new"},
            "problems/<id>/": {"skills": ["new"]},
            "curricula/<id>/": {"pinned": True},
            "models/retrain/": {"course": course},
            "models/<id>/roll-back/": {},
        }[path]

    def queries(self, method, path):
        """Every way to point a list at the course. A list refuses those that it does not take."""
        if method != "get" or "<id>" in path:
            return [{}]
        course = {"course": self.keys["course"]}
        narrower = [{**course, name: self.keys[name]} for name in ("student", "skill", "problem")]
        return [{}, course, {"curriculum": self.keys["curriculum"]}, {"student": self.keys["student"]}, *narrower]
