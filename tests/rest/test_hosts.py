"""Both hosts have a user with a UUID key, ATOMIC_REQUESTS, and DRF's default authentication."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT


def seen_by(host):
    done = subprocess.run([sys.executable, "-m", "tests.rest.host", host], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def bare():
    return seen_by("bare")


def test_it_works_with_no_settings_and_no_other_app(bare):
    receipt = bare["receipt"]
    assert (receipt["flag"]["kind"], receipt["timestamp"]) == ("slip", "2026-03-02T09:00:00Z")
    assert bare["own"] == {"next": None, "results": [{**receipt["mastery"][0], "course": "c"}]}
    assert list(bare["rows"].values()) == [1, 13, 1, 0, 13, 1, 1]
    assert (bare["given_by"], bare["statuses"]) == ("teacher@example.com", [200, 403])


def test_the_urls_load_no_library_and_requests_none_for_training(bare):
    assert bare["loaded_by_urls"] == bare["loaded_by_requests"] == []


def test_a_hosts_settings_change_nothing_of_ours_and_we_add_nothing_to_its_schema(bare):
    seen = seen_by("opinionated")
    theirs = seen.pop("their_schema")
    assert seen == bare
    assert (theirs["info"]["title"], theirs["paths"], theirs["components"]) == ("The host's", {}, {})
