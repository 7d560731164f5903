"""Responses in files: stored, filled in later, corrected, undone, exported and erased."""

import csv
import io
from itertools import permutations

import pytest
from django.apps import apps

from kt_plugin import api
from kt_plugin.models import Attempt, Student, WaitingAnswer
from kt_plugin.services.attempts.answer import Answer
from tests.classes import assert_equals_replay, run
from tests.importing.files import counts, everything, load, table, undo

LOGS = {
    "plain": ("student,problem,correct", "ann,p,0", "ann,q,1"),
    "timed": ("student,problem,correct,timestamp", "ann,p,0,2026-03-02 09:00", "ann,q,1,2026-03-02 09:01"),
    "ids": ("student,problem,correct,event_id", "ann,p,0,e1", "ann,q,1,e2"),
}


def log(kind, *given):
    return table(*(f"{line},{text}" for line, text in zip(LOGS[kind], ("response", *given), strict=True)))


def quiz(*rows):
    return table("Student,Q1,Q2", "Key,red,blue", *rows)


def responses(**where):
    return list(Attempt.objects.filter(**where).order_by("pk").values_list("response", flat=True))


def tables_with(text):
    models = apps.get_app_config("kt_plugin").get_models()
    return {model.__name__ for model in models if text in repr(list(model.objects.values_list()))}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_that_comes_again_with_responses_fills_them_in(kind):
    load(table(*LOGS[kind]))
    before = everything()
    assert load(log(kind, "3/8", ""), dry_run=True).responses == 1
    assert responses() == [None, None]
    again = load(log(kind, "3/8", ""))
    assert (counts(again), responses()) == ((0, 0, 2), ["3/8", None])
    assert "Stored answers that take the file's response: 1." in again.details()
    assert_equals_replay()
    undo(again)
    assert everything() == before


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_replaces_a_response_only_as_a_regrade(kind):
    load(log(kind, "3/8", "7"))
    assert counts(load(table(*LOGS[kind]))) == counts(load(log(kind, "08-Mar", ""))) == (0, 0, 2)
    assert responses() == ["3/8", "7"]
    load(log(kind, "5/8", ""), regrade=True)
    assert responses() == ["5/8", "7"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_corrections_of_a_quiz_can_be_undone_in_any_order(order):
    given = dict(enumerate(["pink", "grey", "red"]))
    imports = [load(quiz(f"ann,{text},blue"), quiz="Colours") for text in given.values()]
    for number in order:
        assert responses() == [given[max(given)], "blue"]
        undo(imports[number])
        del given[number]
    assert responses() == []


def test_a_withdrawn_answer_comes_back_with_its_response():
    load(quiz("ann,pink,blue", "bob,red,grey"), quiz="Colours")
    correction = load(quiz("ann,abs,blue", "bob,red,grey"), quiz="Colours")
    assert responses() == ["blue", "red", "grey"]
    undo(correction)
    assert responses() == ["pink", "blue", "red", "grey"]


@pytest.mark.parametrize("moved", [False, True])
def test_an_erasure_leaves_no_response_in_any_table(moved):
    for first, second in (("secret1", "secret2"), ("secret3", "secret4"), ("abs", "secret4")):
        load(quiz(f"ann,{first},{second}", f"bob,{first.replace('secret', 'spared')},blue"), quiz="Colours")
    for student, text in (("ann", "secret5"), ("bob", "spared")):
        given = {"course": "c", "student": student, "problem": "p", "correct": True, "response": text}
        WaitingAnswer.objects.create(answer=Answer.of(given).as_json())
    assert tables_with("secret") == {"Attempt", "Change", "Withdrawal", "WaitingAnswer"}
    if moved:
        api.create_course(course="d")
        api.move_student(course="c", student="ann", to="d")
        assert responses(course__key="d") == ["secret4"]
    api.erase_student(course="d" if moved else "c", student="ann")
    assert tables_with("secret") == set()
    assert tables_with("spared") == {"Change", "Withdrawal", "WaitingAnswer"}


def test_a_merge_keeps_the_response_of_an_answer_that_counts_once():
    load(table(*LOGS["timed"]))
    load(log("timed", "3/8", "7").replace("ann", "anne"))
    api.merge_students(course="c", duplicate="anne", into="ann")
    assert responses() == ["3/8", "7"]


def test_after_a_merge_the_response_goes_with_the_mark_that_stands():
    load(quiz("ann,pink,blue"), quiz="Colours")
    later = load(quiz("anne,red,blue"), quiz="Colours", match="none")
    api.merge_students(course="c", duplicate="anne", into="ann")
    assert list(Attempt.objects.order_by("pk").values_list("correct", "response")) == [(True, "red"), (True, "blue")]
    undo(later)
    assert responses() == ["pink", "blue"]


def test_the_export_is_inert_and_reads_back_exactly():
    texts = ["=1+1", "-3", "@a", "'=b", "' c", "d '", 'e,"f"', "g ~~ h", "007", "NA", "\U0001f600", "+" * 200, None]
    api.record_attempts(
        answers=[{"course": "c", "student": "s", "problem": "p", "correct": False, "response": text} for text in texts]
    )
    exported = run("kt_export", "attempts", "--course", "c")
    header, *rows = csv.reader(io.StringIO(exported))
    assert header[-1] == "response"
    assert not any(row[-1].startswith(tuple("=+-@")) for row in rows)
    load(exported, course="d")
    assert responses(course__key="c") == responses(course__key="d") == texts


def test_a_teacher_chooses_the_column_and_reads_the_responses(teacher):
    teacher.upload(table("student,problem,correct,wrote", "ann,p,0,<b>3/8"))
    teacher.press("preview", column_4="response")
    teacher.press()
    page = teacher.url("answers", Student.objects.get().pk)
    assert "<bdi>&lt;b&gt;3/8</bdi>" in teacher.get(page)
    assert teacher.get(f"{page}?csv").split()[-1].endswith(",<b>3/8")
    teacher.get(f"{page}?hide=1")
    assert "3/8" not in teacher.get(page) + teacher.get(f"{page}?csv")
