import json
import os
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT as CHECKOUT
from tests.rest.conftest import ROOT

MANUAL = (CHECKOUT / "docs" / "rest.md").read_text()


def as_shortened(actual, shown):
    """The parts of a response that the manual shows. Chances move with the models, so any will do."""
    if isinstance(shown, dict):
        return {name: as_shortened(actual[name], part) for name, part in shown.items()}
    if isinstance(shown, list):
        return [as_shortened(*pair) for pair in zip(actual, shown, strict=True)]
    return shown if isinstance(shown, float) and 0 < actual < 1 else actual


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.django_db(transaction=True, reset_sequences=True, databases="__all__")
def test_the_examples_give_what_the_manual_shows(live_server, instructor):
    token = instructor("teacher", "maths").user.auth_token.key
    environment = {"PATH": os.environ["PATH"], "API": live_server.url + ROOT.rstrip("/"), "TOKEN": token}
    function, *commands = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    responses = map(json.loads, re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL))
    for command, shown in zip(commands, responses, strict=True):
        output = subprocess.run(["sh", "-c", function + command], env=environment, capture_output=True, check=True)
        assert as_shortened(json.loads(output.stdout), shown) == shown


def test_the_table_of_routes_is_the_schemas(teacher):
    def listed(methods):
        names = {each["name"] for each in methods.get("get", {"parameters": []})["parameters"]}
        return set(map(str.upper, methods)), names - {"id", "course", "limit", "cursor", "order"}

    rows = re.findall(r"^\| `(\S+/)` \| ([A-Z, ]+) \|.*\|(.*)\|$", MANUAL, re.MULTILINE)
    assert {
        f"/{path}": (set(methods.split(", ")), set(re.findall(r"\w+", names))) for path, methods, names in rows
    } == {path: listed(methods) for path, methods in teacher.get("schema/")["paths"].items()}


def test_signed_out_the_reference_offers_a_way_to_sign_in(live, client):
    assert 'href="/accounts/login/?next=/kt/api/v1/"' in client.get("/kt/api/v1/", HTTP_ACCEPT="text/html").text
    assert client.get("/kt/api/v1/", HTTP_ACCEPT="application/json")["Content-Type"] == "application/json"
