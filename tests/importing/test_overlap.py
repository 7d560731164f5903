import pytest

from kt_plugin import api
from kt_plugin.services.states import rebuilding
from tests.classes import answer, assert_equals_replay
from tests.importing.files import counts, load, marks, plain, table, timed, with_ids


@pytest.fixture(autouse=True)
def _a_student_at_a_time(monkeypatch):
    monkeypatch.setattr(rebuilding, "CHUNK_STUDENTS", 1)


def test_rows_with_ids_match_by_id_alone():
    load(with_ids("ann,p,1,1", "ann,p,1,2"))
    assert counts(load(with_ids("ann,p,1,2", "ann,p,1,3", "bo,p,0,4"))) == (2, 0, 1)
    assert marks() == {"ann": "111", "bo": "0"}


@pytest.mark.parametrize(("row", "field"), [("ann,p,0,1", "mark"), ("ann,q,1,1", "problem"), ("bo,p,1,1", "student")])
def test_an_id_with_another_value_is_a_conflict_that_can_be_skipped(row, field):
    load(with_ids("ann,p,1,1"))
    with pytest.raises(api.Conflict, match=f"Line 3: the event “1” is stored with another {field}"):
        load(with_ids("cy,p,1,2", row))
    assert marks() == {"ann": "1"}
    assert load(with_ids("cy,p,1,2", row), skip_bad_rows=True).left_out == {"conflict": 1}
    assert marks() == {"ann": "1", "cy": "1"}


def test_a_value_that_one_side_lacks_is_no_conflict():
    api.record_attempt(course="c", student="ann", problem="p", correct=True, event_id="1", hints=2)
    assert counts(load(table("student,problem,correct,event_id,duration", "ann,p,1,1,30"))) == (0, 0, 1)


@pytest.mark.parametrize(("file", "end"), [(with_ids, ",1"), (timed, ",01"), (plain, "")])
def test_a_changed_mark_is_a_regrade_only_when_asked(file, end):
    load(file(f"ann,p,1{end}"))
    with pytest.raises(api.Conflict):
        load(file(f"ann,p,0{end}"))
    assert counts(load(file(f"ann,p,0{end}"), regrade=True)) == (0, 1, 0)
    assert marks() == {"ann": "0"}
    assert_equals_replay()


def test_answers_that_look_alike_both_stay():
    assert counts(load(timed("ann,p,1,00", "ann,p,1,00"))) == (2, 0, 0)
    assert counts(load(timed("ann,p,1,00", "ann,p,1,00", "ann,p,1,00", "ann,p,0,00"))) == (2, 0, 2)
    assert marks() == {"ann": "1110"}


def test_the_same_time_with_another_mark_cannot_be_told():
    load(timed("ann,p,0,00"))
    with pytest.raises(api.Conflict, match=r"Line 2 .*--regrade.*--all-new"):
        load(timed("ann,p,1,00"))
    assert counts(load(timed("ann,p,1,00"), all_new=True)) == (1, 0, 0)


def test_a_log_that_gains_or_loses_its_ids_is_known_by_its_times():
    header = "student,problem,correct,timestamp,event_id"
    load(timed("ann,p,1,00"))
    assert counts(load(table(header, "ann,p,1,2026-03-02 09:00,1", "ann,p,1,2026-03-02 09:01,2"))) == (1, 0, 1)
    assert counts(load(timed("ann,p,1,01"))) == (0, 0, 1)
    assert counts(load(table(header, "ann,p,1,2026-03-02 09:01,3"))) == (1, 0, 0)


def test_an_undated_log_can_grow_and_shrink_and_live_answers_do_not_confuse_it():
    rows = ["ann,p,0", "bo,p,1", "ann,p,1", "ann,q,1", "cy,q,0", "ann,p,1"]
    load(plain(*rows[:3]))
    answer("0", student="ann", problem="p")
    assert counts(load(plain(*rows))) == (3, 0, 3)
    assert counts(load(plain(*rows[:2]))) == (0, 0, 2)
    assert marks() == {"ann": "01011", "bo": "1", "cy": "0"}


def test_undated_answers_to_other_problems_are_new_and_can_grow_in_turn():
    load(plain("ann,p,1", "bo,p,0"))
    assert counts(load(plain("ann,q,0", "cy,p,1"))) == (2, 0, 0)
    assert counts(load(plain("ann,q,0", "cy,p,1", "ann,r,1"))) == (1, 0, 2)


@pytest.mark.parametrize(
    "rows", [("ann,q,1", "ann,r,1"), ("ann,p,1", "ann,q,1", "bo,p,1"), ("ann,p,1", "ann,q,1", "bo,z,1")]
)
def test_an_undated_log_that_may_overlap_is_refused_with_the_way_out(rows):
    load(plain("ann,p,1", "ann,q,1", "bo,p,0"))
    with pytest.raises(api.Conflict, match=r"cannot be told.*--all-new"):
        load(plain(*rows))
    assert marks() == {"ann": "11", "bo": "0"}
    assert counts(load(plain(*rows), all_new=True)) == (len(rows), 0, 0)
    for choices in ({}, {"all_new": True}):
        assert counts(load(plain(*rows).replace(",", ";"), name="again.csv", **choices)) == (0, 0, len(rows))


def test_a_log_that_lost_its_times_is_known_by_its_sequence():
    load(timed("ann,q,0,05", "ann,p,1,00"))
    assert counts(load(plain("ann,p,1", "ann,q,0", "ann,r,1"))) == (1, 0, 2)


def test_answers_that_a_merge_counted_once_do_not_come_back():
    header = "student,problem,correct,timestamp,event_id"
    old, new = (table(header, f"{key},p,1,2026-03-02 09:00,{key}-1") for key in ("old", "new"))
    load(old)
    load(new)
    api.merge_students(course="c", duplicate="old", into="new")
    assert counts(load(old)) == counts(load(new)) == (0, 0, 1)
