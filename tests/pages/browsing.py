"""Finds the pages' addresses, and reads what they return."""

import csv
import html
import io
import re
from typing import NamedTuple

from django.urls import URLResolver, get_resolver
from django.utils.html import strip_tags

from kt_plugin import api
from kt_plugin.models import Flag, Problem, Skill
from kt_plugin.services import skill_map
from kt_plugin.services.training import trainer
from kt_plugin.services.verdicts import give_verdict
from tests.classes import answer, simulated_course

HOSTILE = '=1+1 <b>x</b> "a/b" {0} %s'
OURS = {"/kt/": "/kt/(?!api/|sign-)", "/admin/": "/admin/kt_plugin/"}
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
# Queries that reach the other branches of a page.
VIEWS = {
    "flags": ["?show=confirmed"],
    "problems": ["?titles=1"],
    "parameters": ["?part=tan&feature=skill", "?part=bkfc", "?part=proficiency"],
    "practice_set": ["?group=close", "?group=mastered"],
    "summary": ["?flags=1"],
    "manage_student": ["?q=1"],
}


class Route(NamedTuple):
    name: str
    pattern: str

    @property
    def parameters(self):
        return PARAMETER.findall(self.pattern)

    def url(self, **values):
        return PARAMETER.sub(lambda found: str(values[found[1]]), self.pattern)


def routes(mount, resolver=None, prefix="/"):
    """Every route of ours under the mount, but for REST, which has tests of its own."""
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from routes(mount, entry, pattern)
        elif re.match(OURS[mount], pattern) and entry.name:
            yield Route(entry.name, pattern)


def readable_pages(course, mount="/kt/"):
    """The address of each page that shows the course, and of its other views."""
    student = Flag.objects.filter(student__course=course).order_by("pk").first().student
    skill = Skill.objects.filter(curriculum=course.curriculum_id).order_by("pk").first()
    names = ["home", "new_course", "overview", "grid", "skills", "skill", "students", "student", "answers", "summary"]
    names += ["manage_student", "flags", "problems", "health", "parameters", "settings", "skill_map", "suggestions"]
    names += ["practice_set", "changes", "sections", "problem", "quizzes", "quiz"]
    # A question of the quiz in `named_course`.
    problem = Problem.objects.filter(curriculum=course.curriculum_id).order_by("pk").filter(key__contains=" | ").first()
    names = names if problem else names[:-3]
    ids = {
        "skill": skill.pk,
        "practice_set": skill.pk,
        "problem": problem and problem.pk,
        "quiz": problem and problem.pk,
    }
    views = VIEWS | {"answers": [f"?skill={skill.pk}"]}
    views["skill_map"] = [f"?skill={skill.pk}", f"?unit={skill.unit_id}"]
    views["grid"] = ["?unit=all"]
    return [
        route.url(course=course.pk, pk=ids.get(route.name, student.pk)) + query
        for route in routes(mount)
        if route.name in names
        for query in ["", *views.get(route.name, ())]
    ]


def named_course(key, name, teacher, curriculum=None, **shape):
    """A simulated class with flags and a verdict, in which all that a person could name has this name."""
    course = simulated_course(key, curriculum, **{"students": 6, "skills": 2, "answers_per_skill": 10, **shape})
    answer("1111111011110", course=key, student=f"{name} key", skills=["0"])
    for student in course.students.order_by("pk")[:2]:
        answer("0", course=key, student=student, skills=["0"], start=20, problem="Quiz | Q. 1", response=name)
    course.title = name
    course.save()
    course.instructors.add(teacher)
    course.students.update(name=name)
    if curriculum is None:
        for model in (Skill, Problem):
            model.objects.filter(curriculum=course.curriculum_id).update(title=name)
        api.record_attempt(course=key, student=f"{name} key", problem=f"{name} key", skills=[name], correct=True)
        Problem.objects.create(curriculum=course.curriculum, key="untagged", title=name)
    with skill_map.editing(course.curriculum_id) as draft:
        if not draft.units:
            draft.put([min(draft.skills)], draft.add_unit("unit", "" if curriculum else name))
    give_verdict(Flag.objects.filter(student__course=course).order_by("-pk")[:1], "confirmed", note=name, user=teacher)
    return course


def hostile_course(teacher):
    course = named_course("c", HOSTILE, teacher)
    trainer.train(course.curriculum_id)
    return course


def body(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode("utf-8-sig")


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("<", " <"))).split())


def table(response):
    return list(csv.DictReader(io.StringIO(body(response))))
