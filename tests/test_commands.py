import os
import subprocess
import sys

import pytest
from django.core.management import CommandError

from tests.classes import answer, export, run
from tests.conftest import ROOT

LOG = ROOT / "fixtures" / "sample-log.csv"


@pytest.fixture
def manage(tmp_path):
    def start(*arguments):
        environment = os.environ | {"DATABASE_URL": f"sqlite:///{tmp_path}/site.sqlite3"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "manage.py", *arguments], cwd=ROOT, env=environment, **streams)

    return start


def test_a_forgotten_migrate_is_named(manage):
    assert manage("kt_train").communicate()[1].endswith("tables are missing. Run: python manage.py migrate\n")


def test_an_export_stops_quietly_when_its_reader_does(manage):
    manage("migrate").communicate(), manage("kt_import", LOG, "--course", "c").communicate()
    with manage("kt_export", "attempts", "--course", "c") as export:
        export.stdout.close()
        assert export.stderr.read() == ""


def test_an_import_says_when_it_makes_a_course(live):
    assert 'The course "c" is new' in run("kt_import", LOG, "--course", "c")
    assert "is new" not in run("kt_import", LOG, "--course", "c")


def test_a_terminal_is_sent_no_keys_escape_characters_but_a_file_keeps_them(live):
    key = "red\x1b[31m\x9b"
    said = run("kt_import", LOG, "--course", key) + run("kt_train")
    with pytest.raises(CommandError) as refusal:
        run("kt_export", "attempts", "--course", f"{key}!")
    for text in (said, str(refusal.value)):
        assert r"red\x1b[31m\x9b" in text
        assert not {"\x1b", "\x9b"} & set(text)
    answer("1", student=key)
    assert export("attempts")[0]["student"] == key
