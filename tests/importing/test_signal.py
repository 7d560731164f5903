"""The signal that an import ends with."""

from contextlib import suppress

import pytest
from django.db import transaction

from kt_plugin import api, signals
from kt_plugin.models import Import
from tests.classes import run
from tests.formats.files import upload
from tests.importing.files import load, table, undo

FILES = {
    "answers": table("student,problem,skills,correct", "ann,p,add,1", "bob,p,add,0"),
    "roster": table("student,name", "ann,Ann", "bob,Bob"),
    "qmatrix": table("problem,skills", "p,add", "q,add"),
}
CALLS = {"answers": api.import_file, "roster": api.import_roster, "qmatrix": api.import_qmatrix}
COMMANDS = {"answers": "kt_import", "roster": "kt_roster", "qmatrix": "kt_qmatrix"}
PAGES = {"answers": "upload", "roster": "roster", "qmatrix": "qmatrix"}


@pytest.fixture
def receive():
    receivers = []

    def connect(receiver):
        receivers.append(receiver)
        signals.import_finished.connect(receiver, Import)

    yield connect
    for receiver in receivers:
        signals.import_finished.disconnect(receiver, Import)


@pytest.mark.parametrize("door", ["api", "command", "page"])
@pytest.mark.parametrize("kind", FILES)
def test_each_door_sends_it_once_and_no_preview_does(kind, door, teacher, heard, tmp_path):
    if door == "page":
        teacher.upload(FILES[kind], page=PAGES[kind])
        assert heard["import_finished"] == []
        teacher.press()
    elif door == "command":
        (tmp_path / "file.csv").write_text(FILES[kind])
        for more in (["--dry-run"], []):
            run(COMMANDS[kind], str(tmp_path / "file.csv"), "--course", "c", *more)
    else:
        for dry_run in (True, False):
            CALLS[kind](course="c", file=upload(FILES[kind]), dry_run=dry_run)
    (sent,) = heard["import_finished"]
    assert (sent["sender"], sent["course"], sent["record"]) == (Import, teacher.course, Import.objects.get())
    assert (sent["record"].kind, sent["outcome"].stored, sent["outcome"].import_id) == (kind, 2, sent["record"].pk)


def test_it_follows_the_commit_and_the_students_update(receive):
    seen = []
    receive(lambda course, **_: seen.append(api.mastery(course=course, student="ann")["add"]))
    with transaction.atomic():
        load(FILES["answers"])
        assert seen == []
    assert [(each.attempts, each.stale) for each in seen] == [(1, False)]


def test_a_refusal_a_rollback_and_an_undo_send_nothing(heard):
    with pytest.raises(api.InvalidInput):
        load(FILES["answers"] + "cy,p,add,maybe\n")
    with suppress(ZeroDivisionError), transaction.atomic():
        load(FILES["answers"])
        raise ZeroDivisionError
    assert heard["import_finished"] == []
    undo(load(FILES["answers"]))
    assert len(heard["import_finished"]) == 1


def test_each_section_hears_of_its_own_part(heard):
    for course in "cd":
        api.create_course(course=course, curriculum="maths")
    load(table("student,problem,correct,section", "ann,p,1,c", "bob,p,0,d", "cy,p,0,d"), split=True)
    sent, ids = heard["import_finished"], list(Import.objects.order_by("pk").values_list("pk", flat=True))
    assert [(each["course"].key, each["outcome"].stored) for each in sent] == [("c", 1), ("d", 2)]
    assert [each["record"].outcome["together"] for each in sent] == [ids, ids]


def test_a_receivers_failure_is_logged_and_spares_the_others(receive, caplog):
    seen = []
    receive(lambda **_: 1 / 0)
    receive(lambda record, **_: seen.append(record.pk))
    assert [load(FILES["answers"]).import_id] == seen
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()
