"""Uploading, retraining and rolling back through a real worker, on whichever database the tests use."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Curriculum, StudentState, TrainingRun
from kt_plugin.services.states import rebuilding
from tests.classes import assert_equals_replay, simulated_course
from tests.importing.files import sheet
from tests.production.conftest import broker, processes, wait_until  # noqa: F401

pytestmark = [pytest.mark.browser, pytest.mark.service]


def test_an_upload_two_retrains_and_a_roll_back(page, sign_in, make_user, broker, processes, monkeypatch):  # noqa: F811
    from playwright.sync_api import expect

    course = simulated_course()
    api.add_instructor(course=course, user=make_user("teacher"))
    sign_in("teacher")
    page.goto(f"/kt/courses/{course.pk}/upload/")
    file = {"name": "Week 1.csv", "mimeType": "text/csv", "buffer": sheet(ann="101", bo="011").encode()}
    page.locator("[type=file]").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("status")).to_have_text("Waiting for a worker")
    processes.worker()
    page.get_by_role("button", name="Import").click(timeout=120_000)
    page.get_by_role("button", name="Use this skill").click(timeout=120_000)
    expect(page.get_by_role("status")).to_have_text("3 questions tagged.")
    assert Attempt.objects.exclude(imported_by=None).count() == 6

    page.get_by_role("link", name="Model health").click()
    for number in (1, 2):
        page.get_by_role("button", name="Retrain now").click()
        wait_until(lambda number=number: TrainingRun.objects.filter(status="done").count() == number)
        page.reload()
        expect(page.locator(".kt-figures")).to_contain_text(f"Version {number}")

    monkeypatch.setattr(rebuilding, "LONG_REPLAY", 0)
    page.get_by_role("button", name="Roll back and pin").click()
    expect(page.locator(".kt-figures")).to_contain_text("Version 1")
    first = Curriculum.objects.get().active_version_id
    wait_until(lambda: set(StudentState.objects.values_list("version", "stale")) == {(first, False)})
    assert all(
        f"Task kt_plugin.{task}" in processes.log("worker") for task in ("run_upload", "train", "replay_students")
    )
    assert_equals_replay()
