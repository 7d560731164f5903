import os
import subprocess
import sys

import pytest
from django.core.checks import run_checks

from tests.conftest import ROOT
from tests.sources.school import mapped


def complaints():
    return [(message.id, message.msg) for message in run_checks() if message.id.startswith("kt_plugin.E")]


def test_the_example_site_passes():
    assert complaints() == []


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("SOURCES", {"model": "practice.Anwser"}, "not an installed model"),
        ("SOURCES", {"model": "Answer"}, "app_label.ModelName"),
        ("SOURCES", {"model": "kt_plugin.Attempt"}, "host's own"),
        ("SOURCES", {"model": None}, "it needs 'model'"),
        ("SOURCES", {"correct": None}, "it needs 'correct' or 'score'"),
        ("SOURCES", {"timestmap": "shown_at"}, "did you mean 'timestamp'"),
        ("SOURCES", {"course": "section.kye"}, "practice.Section has no field or attribute 'kye' (did you mean 'key'"),
        ("SOURCES", {"course": ""}, "no field or attribute ''"),
        ("SOURCES", {"course": "section.key.upper"}, "nothing can follow it"),
        ("SOURCES", {"course": 7}, "an attribute path or a function"),
        ("SOURCES", {"student": "section.students"}, "several values"),
        ("SOURCES", {"correct": "question.text"}, "a CharField holds no mark"),
        ("SOURCES", {"timestamp": "took"}, "must be a DateTimeField"),
        ("SOURCES", {"filter": {"graded": True}}, "Cannot resolve keyword 'graded'"),
        ("SOURCES", {"filter": "correct"}, "dict of lookups"),
        ("SOURCES", {"prefetch": "question"}, "list of paths"),
        ("SOURCES", {"prefetch": ["qestion"]}, "did you mean 'question'"),
        ("SOURCES", {"name": "a:b"}, "small letters"),
        ("INSTRUCTORS", {"user": "teachers.username"}, "relation to the user model"),
        ("ROSTER", {"student_name": "students.get_full_name"}, "must end in a field"),
        ("PROBLEMS", {"curriculum": None}, "'curriculum' or 'course'"),
    ],
)
def test_a_wrong_mapping_is_named_with_its_cause(kind, changes, cause):
    with mapped(kind, **changes):
        ((code, message),) = complaints()
    assert code == "kt_plugin.E101"
    assert message.startswith(f'KT_PLUGIN["{kind}"][0]: ')
    assert cause in message


def test_the_shape_of_the_setting_is_checked(settings):
    (source,) = settings.KT_PLUGIN["SOURCES"]
    for given, cause in [(source, "a list of dicts"), (["x"], "must be a dict"), ([source] * 2, 'another "name"')]:
        settings.KT_PLUGIN = {"SOURCES": given}
        assert cause in complaints()[0][1]


def test_answers_with_no_order_are_refused(settings):
    values = dict.fromkeys(("course", "student", "problem", "correct"), str)
    settings.KT_PLUGIN = {"SOURCES": [{"model": "sessions.Session", **values}]}
    assert [code for code, _message in complaints()] == ["kt_plugin.E102"]


def test_connecting_sources_loads_no_numpy():
    script = "import django, sys; django.setup(); print(*(m in sys.modules for m in ('kt_plugin.sources', 'numpy')))"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True) == "True False\n"
    )
