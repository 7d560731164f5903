import os
import sys
from pathlib import Path

import pytest

from tests.install.project import call, clean_environment
from tests.xapi.senders import Sender, outcomes, stored

pytestmark = pytest.mark.install


def python_312():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*Path("/usr/bin").glob("python3.12"), *pyenv.glob("versions/3.12*/bin/python")]
    if sys.version_info < (3, 12) and not found:
        pytest.skip("needs Python 3.12")
    return str(found[0]) if found else sys.executable


def test_open_edxs_transformers_and_client_bring_each_problem_once(live, live_server, tmp_path):
    uv, python = pytest.importorskip("uv").find_uv_bin(), str(tmp_path / "venv" / "bin" / "python")
    place = {"cwd": tmp_path, "env": clean_environment()}
    call([uv, "venv", "--python", python_312(), "venv"], **place)
    call([uv, "pip", "install", "--python", python, "edx-event-routing-backends"], **place)
    sender, script = Sender("--site", "https://edx.example.org"), Path(__file__).with_name("event_routing.py")
    call([python, str(script), f"{live_server.url}/kt/xapi/", sender.credentials], **place)

    assert set(stored("course__key", "course__title", "student__key")) == {
        ("edx.example.org/course-v1:School+M7+2026", "Maths 7", "edx.example.org#learner-5")
    }
    assert stored("problem__title", "correct", "score", "attempt_number", "response") == [
        ("Half of 8?", False, None, 1, "2"),
        ("Half of 8?", True, None, 2, '["4"]'),
        ("A third of 9?", False, 0.5, 1, None),
    ]
    assert outcomes() == {"stored": 3, "repeated": 1, "part": 2, "no_answer": 2}
