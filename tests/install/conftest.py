import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from tests.conftest import ROOT
from tests.install import guide
from tests.install.project import Project, call, clean_environment


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A repository of the files as they now stand, committed or not."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a git checkout")
    folder = tmp_path_factory.mktemp("kt-plugin")
    for name in call(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        call(["git", *command], cwd=folder)
    return folder


@pytest.fixture(scope="session")
def host(checkout, tmp_path_factory):
    """One environment for every project, with nothing but what the wheel asks for. uv fills it faster than pip."""
    program = pytest.importorskip("uv").find_uv_bin()
    folder = tmp_path_factory.mktemp("host")
    venv = folder / "venv"

    def uv(*arguments):
        # Copies, since a test changes the files' modes.
        environment = clean_environment() | {"UV_LINK_MODE": "copy"}
        call([program, *map(str, arguments)], cwd=folder, env=environment)

    def pip(*arguments):
        uv("pip", *arguments, "--python", venv / "bin" / "python")

    uv("venv", "--seed", "--python", sys.executable, venv)
    uv("build", "--wheel", "--out-dir", folder, checkout)
    (wheel,) = folder.glob("*.whl")
    pip("install", wheel)
    yield SimpleNamespace(venv=venv, wheel=wheel, pip=pip)
    shutil.rmtree(venv)


@pytest.fixture
def new_project(host, checkout, tmp_path):
    """Starts a project, and installs the plugin afresh with one of the guide's two commands."""

    def start(source):
        host.pip("uninstall", "kt-plugin")
        project = Project(tmp_path, host.venv)
        by_path, by_git = (text for _language, text in guide.snippets("Install"))
        command, place = (by_git, checkout) if source == "git" else (by_path, host.wheel)
        project.sh(command.replace("/path/to/kt-plugin", os.fspath(place)))
        return project

    return start
