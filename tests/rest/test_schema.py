"""Generated requests go straight to the WSGI application, in this process."""

import re
from collections import Counter

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.rest.conftest import ROOT, Caller
from tests.rest.school import School, operations

# A request that fits the schema may still be refused, as when `correct` and `score` disagree.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]
EXAMPLES = 8


def test_the_schema_is_valid_and_has_every_route(teacher):
    schema = teacher.get("schema/")
    schemathesis.openapi.from_dict(schema).validate()
    described = {(method, path[1:].replace("{id}", "<id>")) for path, its in schema["paths"].items() for method in its}
    assert described == set(operations()) - {("get", ""), ("get", "schema/")}
    assert schema["servers"] == [{"url": ROOT.rstrip("/")}]
    assert schema["security"] == [{"tokenAuth": []}, {"cookieAuth": []}]


def test_the_page_shows_every_operation_with_no_script_and_nothing_from_elsewhere(teacher):
    page = teacher.send("get", "").content.decode()
    assert page.count('class="method"') == len(list(operations())) - 2
    assert not re.search(r"<script|<style|style=|//|`", page)
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))


def aim(case, school):
    """Random keys and ids would find nothing, so real ones take their place."""
    if "id" in (case.path_parameters or {}):
        case.path_parameters["id"] = school.ids[case.path.split("/")[1]]
    for part in (case.query, *(case.body if isinstance(case.body, list) else [case.body])):
        if isinstance(part, dict):
            part.update({name: key for name, key in school.keys.items() if name in part})


def fuzz(operation, mode, caller, school, statuses):
    @seed(7)
    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=operation.as_strategy(generation_mode=mode), at_random=strategies.booleans())
    def send(case, at_random):
        if mode.is_positive and not at_random:
            aim(case, school)
        statuses[case.call_and_validate(headers=caller.headers, checks=CHECKS).status_code] += 1

    send()


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_schemathesis_finds_no_server_error_and_no_mismatch(make_user, mode):
    owner = Caller(make_user("owner", "add_course"))
    school, statuses = School(owner.user), Counter()
    schema = schemathesis.openapi.from_wsgi(f"{ROOT}schema/", get_wsgi_application(), headers=owner.headers)
    schema.config.generation.update(with_security_parameters=False)
    found = [result.ok() for result in schema.get_all_operations()]
    # Reads come first, and what takes records away comes last.
    for operation in sorted(
        found, key=lambda each: (each.method != "get", each.method == "delete" or "/m" in each.path)
    ):
        fuzz(operation, mode, owner, school, statuses)
    assert statuses[200 if mode.is_positive else 400] > len(found)
