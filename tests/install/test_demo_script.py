import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.install.project import clean_environment, free_port, running
from tests.production.conftest import wait_until

pytestmark = pytest.mark.install


def assert_a_worker_starts(clone, folder, environment):
    """As docs/operations.md has it, from nothing but requirements.txt."""
    port, log = free_port(), folder / "worker.log"
    environment = environment | {"CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
    commands = (
        ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""],
        [clone / ".venv" / "bin" / "celery", "--app", "tutor_site", "worker", "--loglevel", "info", "--pool", "solo"],
    )
    with log.open("w") as output, ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(
                subprocess.Popen(command, cwd=clone, env=environment, stdout=output, stderr=output)
            )
            stack.callback(process.kill)
        wait_until(lambda: " ready." in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        assert "kt_plugin.nightly" in log.read_text()


def test_a_fresh_clone_serves_a_trained_class_whatever_the_shell_is_set_up_for(checkout, tmp_path):
    clone = shutil.copytree(checkout, tmp_path / "a clone")
    port, log, elsewhere = free_port(), tmp_path / "demo.log", tmp_path / "elsewhere.sqlite3"
    environment = clean_environment() | {"DATABASE_URL": f"sqlite:///{elsewhere}", "CELERY_BROKER_URL": "none://"}
    environment.pop("VENV", None)
    command, options = [clone / "scripts" / "demo", str(port)], {"cwd": tmp_path, "env": environment}
    for _run in range(2):
        with running(command, port, log, **options) as visitor:
            assert visitor.address in log.read_text()
            rival = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
            assert f"Port {port} is not free" in rival.stderr
            password = re.search(r"demo-instructor +Password: (\S+)", log.read_text())[1]
            visitor.sign_in("/accounts/login/", "demo-instructor", password)
            assert "Instructor pages" in visitor.page("/").text
            assert "Simulated student 07" in visitor.page("/kt/courses/1/grid/").text
    assert not elsewhere.exists()
    assert_a_worker_starts(clone, tmp_path, environment)
    shutil.rmtree(clone)
