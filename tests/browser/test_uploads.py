"""The upload pages in a browser."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, StagedUpload, UploadStatus, Verdict
from kt_plugin.services import workers
from kt_plugin.sources.files import staging
from tests.importing.files import load, moodle, plain

pytestmark = pytest.mark.browser


def send(page, content):
    page.get_by_role("link", name="Upload results").click()
    page.locator("[type=file]").set_input_files(
        {"name": "Week 2.csv", "mimeType": "text/csv", "buffer": content.encode()}
    )
    page.get_by_role("button", name="Preview").click()


@pytest.mark.parametrize(("scheme", "mount"), [("light", "/kt/courses/"), ("dark", "/admin/kt_plugin/course/")])
def test_an_upload_can_be_followed_and_every_step_is_accessible(
    page, sign_in, assert_accessible, make_user, monkeypatch, scheme, mount
):
    def check(heading):
        page.get_by_role("heading", name=heading).first.wait_for()
        assert_accessible(".kt")

    api.add_instructor(course="c", user=make_user("teacher", is_staff=True))
    load(moodle(ann="10"), quiz="Week 1", name="Week 1.csv")
    api.tag_problem(course="c", problem="Week 1 | Q. 1", skills=["Fractions"])
    sign_in("teacher")
    page.emulate_media(color_scheme=scheme)
    for path, heading in (("roster", "Upload a roster"), ("qmatrix", "Skill tags"), ("upload", "Upload results")):
        page.goto(f"{mount}{Attempt.objects.first().course_id}/{path}/")
        check(heading)
    send(page, plain("ann,p,maybe"))
    check("cannot be imported")

    jobs = []
    with monkeypatch.context() as held:
        held.setattr(workers, "send", lambda job, *arguments: not jobs.append(arguments))
        send(page, moodle(9, ann="10-", bo="011"))
        check("Reading Week 2.csv")
    waiting = StagedUpload.objects.filter(status=UploadStatus.WAITING)
    waiting.update(step="matching", progress=0.4)
    page.locator("progress[value='0.4']").wait_for(state="attached")
    assert page.get_by_role("status").inner_text() == "Comparing with what is stored"
    staging.run_upload(*jobs[0])
    page.get_by_text("More choices").click()
    check("5 new answers")
    page.get_by_role("button", name="Import").click()
    check("One more step")
    page.get_by_role("button", name="Fractions").click()
    check("Skills of this quiz")
    page.get_by_role("link", name="Uploads").click()
    check("Uploads")
    Verdict.objects.create(attempt=Attempt.objects.latest("pk"), decision="confirmed", kind="slip")
    page.get_by_role("link", name="Undo Week 2.csv").click()
    check("Undo Week 2.csv?")
