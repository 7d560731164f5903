import re
import shutil
import subprocess

import pytest

from tests.install.project import clean_environment, free_port, running

pytestmark = pytest.mark.install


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
    shutil.rmtree(clone)
