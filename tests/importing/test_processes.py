"""Imports in real processes, which are killed, race each other and run on a worker."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Import, Problem, StagedUpload, Student, UploadStatus
from tests.classes import answer, assert_equals_replay, run
from tests.importing.files import load, marks, plain, table
from tests.production.conftest import wait_until

pytestmark = pytest.mark.service
LOG = table(
    "student,student_name,problem,problem_title,skills,correct",
    *(f"s{n % 5},Name,p{n % 7},Title,a,{n % 2}" for n in range(200)),
)


@pytest.fixture
def halfway(processes, tmp_path):
    """Starts an import, and returns its process and a way to let it go on once it has stored half of its rows."""

    def start():
        (tmp_path / "log.csv").write_text(LOG)
        signal = tmp_path / "paused"
        process = processes.python("import", "-m", "tests.importing.pausing", tmp_path / "log.csv", signal)
        wait_until(lambda: signal.exists() or process.poll() is not None)
        assert process.poll() is None
        return process, signal.unlink

    return start


def test_a_killed_import_leaves_nothing_and_running_it_again_completes_it(halfway, processes, tmp_path):
    process, _go_on = halfway()
    processes.kill(process)
    assert [model.objects.count() for model in (Course, Student, Problem, Attempt, Import)] == [0] * 5
    assert run("kt_import", str(tmp_path / "log.csv"), "--course", "c").startswith("200 new answers.")
    assert_equals_replay()


@pytest.mark.parametrize("course_exists", [True, False])
def test_two_imports_at_once_double_nothing(halfway, course_exists):
    def rival():
        try:
            return load(LOG + "s0,,p0,,a,1\r\n")
        finally:
            connection.close()

    if course_exists:
        api.create_course(course="c")
    process, go_on = halfway()
    with ThreadPoolExecutor() as threads:
        second = threads.submit(rival)
        try:
            with pytest.raises(TimeoutError):
                second.result(timeout=1)
        finally:
            go_on()
        assert second.result().stored == 1
    assert process.wait() == 0
    assert (Attempt.objects.count(), Course.objects.count()) == (201, 1)
    assert_equals_replay()


def test_live_answers_go_on_during_an_import(halfway):
    if connection.vendor == "sqlite":
        api.create_course(course="c")
        process, go_on = halfway()
        assert marks() == {}, "SQLite has one writer at a time, but pages go on reading"
    else:
        api.record_attempt(course="c", student="s0", problem="x", correct=True)
        load(plain("other,p0,1"))
        process, go_on = halfway()
        answer("1", student="other", problem="p0", skills=())
        answer("1", student="s0", problem="x", skills=())
        answer("1", student="newcomer")
        assert marks() == {"s0": "11", "other": "11", "newcomer": "1"}
    go_on()
    assert process.wait() == 0
    assert Import.objects.latest("pk").attempts.count() == 200
    assert_equals_replay()


def test_a_worker_previews_and_imports_an_upload(broker, processes, teacher):
    assert "Waiting for a worker" in teacher.upload(LOG)
    processes.worker()
    wait_until(StagedUpload.objects.filter(status=UploadStatus.PREVIEWED).exists)
    assert "200 new answers" in teacher.get(teacher.page.request["PATH_INFO"])
    teacher.press()
    wait_until(StagedUpload.objects.filter(status=UploadStatus.DONE).exists)
    assert Attempt.objects.count() == 200
    assert_equals_replay()


def test_the_pages_the_api_and_the_tasks_load_without_pandas(processes):
    code = "import sys, kt_plugin.api, kt_plugin.tasks, kt_plugin.urls; sys.exit('pandas' in sys.modules)"
    assert processes.python("shell", "manage.py", "shell", "-c", code).wait() == 0
