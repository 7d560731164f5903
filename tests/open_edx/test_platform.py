"""The plugin is found by edx-django-utils' real loader, so each of the platform's two processes is started afresh."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.conftest import ROOT

HERE = Path(__file__).parent


@pytest.fixture
def python(tmp_path):
    """Runs with the entry points that pyproject.toml now has, whenever the package was installed."""
    pytest.importorskip("edx_django_utils")
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [line for group, names in groups.items() for line in (f"[{group}]", *map(" = ".join, names.items()))]
    (installed := tmp_path / "kt_plugin-0.dist-info").mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: kt-plugin\nVersion: 0\n")
    (installed / "entry_points.txt").write_text("\n".join(lines))

    def run(variant, *arguments):
        environment = {name: value for name, value in os.environ.items() if name != "KT_REPLICA"} | {
            "PYTHONPATH": os.pathsep.join(map(str, (tmp_path, HERE / "standin", ROOT))),
            "DJANGO_SETTINGS_MODULE": "standin_settings",
            "SERVICE_VARIANT": variant,
        }
        done = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(("variant", "cases"), [("lms", "in_lms.py"), ("cms", "in_studio.py")])
def test_on_the_platform(python, variant, cases):
    python(variant, "-m", "pytest", "-q", "--tb=short", HERE / "in_both.py", HERE / cases)


def test_the_lms_starts_without_the_heavy_libraries(python):
    script = "import django, sys; django.setup(); print(*sys.modules); import standin_urls; print(*sys.modules)"
    at_setup, with_urls = (set(line.split()) for line in python("lms", "-c", script).splitlines())
    assert "numpy" not in at_setup
    assert with_urls & {"numba", "pandas", "sklearn"} == set()


def test_another_host_loads_nothing_of_it():
    script = "import django, sys; django.setup(); import kt_plugin.urls, kt_plugin.tasks; print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True).split()
    assert [name for name in loaded if "edx" in name or "opaque_keys" in name] == []
