"""A quiz that comes again: recognised, regraded and in part withdrawn."""

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Curriculum, Verdict, Withdrawal
from tests.classes import assert_equals_replay, run, simulated_course
from tests.importing.files import counts, everything, load, marks, moodle, plain, sheet, table, tags, undo

CLASS = {"ann": "101", "bo": "011", "cy": "110", "di": "001", "ed": "100"}


def without(*names):
    return {name: row for name, row in CLASS.items() if name not in names}


@pytest.mark.parametrize(
    ("first", "corrected", "withdrawn"),
    [
        (moodle(**CLASS), moodle(**CLASS | {"bo": "0-1"}), 1),
        (moodle(**CLASS), moodle(**CLASS).replace("Q. 2 /1.00", "Q. 2 /0.00"), 5),
        (moodle(**CLASS), moodle(**without("ed")), 3),
        (sheet(**CLASS), sheet(**CLASS | {"bo": ["abs", "", ""], "cy": ["1", "", "0"]}), 4),
        (sheet(**CLASS), sheet(**without("ann", "di")), 6),
    ],
    ids=["a mark", "a question", "a sitting", "absence and a cleared cell", "rows"],
)
def test_a_corrected_export_withdraws_and_undo_restores(first, corrected, withdrawn):
    load(first, quiz="w")
    api.tag_problem(course="c", problem="w | Q. 2", skills=["a"])
    before = everything()
    preview = load(corrected, quiz="w", dry_run=True)
    assert (f"{withdrawn} answer" in preview.headline(), everything()) == (True, before)
    outcome = load(corrected, quiz="w")
    assert (outcome.withdrawn, Attempt.objects.count()) == (withdrawn, 15 - withdrawn)
    assert_equals_replay()
    assert undo(outcome).restored == withdrawn
    assert (everything(), Withdrawal.objects.count()) == (before, 0)
    assert_equals_replay()


@pytest.mark.parametrize(
    ("second", "choices"),
    [
        (moodle(flo="111"), {}),
        (moodle(ann="101", bo="011"), {}),
        (moodle(**without("ed")), {"missing": "keep"}),
        (moodle(**CLASS | {"ed": ["1", "?", "0"]}), {"skip_bad_rows": True}),
        (sheet(**dict.fromkeys(without("ed"), ("", "", "")), ed="100"), {}),
    ],
    ids=["late sittings", "one group", "by choice", "a skipped row", "empty rows"],
)
def test_a_part_of_a_quiz_withdraws_nothing_unasked(second, choices):
    load(moodle(**CLASS), quiz="w")
    outcome = load(second, quiz="w", **choices)
    assert (outcome.withdrawn, "that stay" in str(outcome)) == (0, True)


def test_the_user_can_say_that_missing_sittings_were_deleted():
    load(moodle(**CLASS), quiz="w")
    load(moodle(ann="101"), quiz="w", missing="withdraw")
    assert marks() == {"ann": "101"}


def test_another_groups_file_and_an_older_export_are_left_alone():
    load(moodle(**CLASS), quiz="w")
    load(moodle(flo="111"), quiz="w")
    assert load(moodle(**CLASS | {"ann": "111"}), quiz="w").withdrawn == 0
    later = moodle(9, gus="000", hal="000").partition("\n")[2]
    load(moodle(**CLASS) + later, quiz="v")
    assert load(moodle(**CLASS), quiz="v").withdrawn == 0


def test_a_verdict_comes_back_with_its_answer_and_an_erased_students_answer_does_not():
    load(moodle(ann="0", bo="0", cy="0"), quiz="w")
    Verdict.objects.create(attempt=Attempt.objects.get(student__name="Ann Pupil"), decision="confirmed", note="Rushed")
    corrected = load(moodle(ann="-", bo="-", cy="0"), quiz="w")
    api.erase_student(course="c", student="bo@example.com")
    assert "bo@" not in str(list(Withdrawal.objects.values()))
    undo(corrected)
    assert (marks(), Verdict.objects.get().note) == ({"ann": "0", "cy": "0"}, "Rushed")


def test_undoing_the_first_import_asks_before_a_withdrawn_answers_verdict_goes():
    first = load(moodle(ann="0", bo="0"), quiz="w")
    Verdict.objects.create(attempt=Attempt.objects.get(student__name="Ann Pupil"), decision="confirmed")
    load(moodle(ann="-", bo="0"), quiz="w")
    with pytest.raises(api.Conflict, match="1 verdict on a flag would be deleted"):
        undo(first)


def test_a_sheet_with_one_question_cancelled_is_still_the_same_quiz():
    load(sheet(**CLASS), name="w.csv")
    outcome = load(sheet(**{name: [*row[:2], "-"] for name, row in CLASS.items()}), name="w.csv")
    assert (outcome.stored, outcome.withdrawn) == (0, 5)


def test_a_withdrawn_answer_follows_a_merge_and_other_content_but_not_a_move():
    load(moodle(ann="0", bo="1", cy="0"), quiz="w")
    corrected = load(moodle(ann="-", bo="-", cy="0"), quiz="w")
    load(plain("anna,p,1"))
    api.merge_students(course="c", duplicate="ann@example.com", into="anna")
    api.move_student(course="c", student="bo@example.com", to=api.create_course(course="other"))
    api.move_course(course="c", curriculum=api.create_course(course="new", curriculum="fresh").curriculum)
    undo(corrected)
    assert (marks(), marks("other")) == ({"anna": "01", "cy": "0"}, {})
    assert set(Attempt.objects.values_list("problem__curriculum__key", flat=True)) == {"fresh"}
    assert_equals_replay()


@pytest.mark.parametrize(
    "changes",
    [
        {"9:00 AM": "2:45 PM", "9:20 AM": "3:05 PM"},
        {"20 mins": "20 Minuten"},
        {"2 March": "1 March", " 9:": " 11:", "AM": "PM"},
    ],
)
def test_the_same_sittings_from_another_time_zone_or_language_are_recognised(changes):
    load(moodle(**CLASS), quiz="w")
    again = moodle(**CLASS | {"ann": "111", "flo": "000"})
    for old, new in changes.items():
        again = again.replace(old, new)
    with pytest.raises(api.Conflict, match="looks like the quiz “w”"):
        load(again, name="other.csv")
    assert counts(load(again, quiz="w")) == (3, 1, 14)


def test_a_resit_is_not_taken_for_another_time_zone():
    load(moodle(**CLASS), quiz="w")
    resit = moodle(ann="111").replace("9:00", "10:00").replace("9:20", "10:18").replace("20 mins", "18 mins")
    assert counts(load(resit, quiz="w")) == counts(load(moodle(3, bo="111"), quiz="w")) == (3, 0, 0)


def test_next_weeks_sheet_under_the_same_name_is_asked_about_and_a_correction_is_not():
    load(sheet(**CLASS), name="marks.csv")
    assert counts(load(sheet(**CLASS | {"ann": "111"}), name="marks.csv")) == (0, 1, 14)
    with pytest.raises(api.Conflict, match="already a quiz called “marks”"):
        load(sheet(ann="010", bo="111", cy="100", di="111", ed="110"), name="marks.csv")


def test_a_sheet_that_gains_dates_is_not_doubled_and_neither_is_a_log():
    load(sheet(**CLASS), quiz="w")
    dated = sheet(**CLASS).replace("Student,", "Date,Student,").replace("\n", "\n2026-05-04,", 5)
    assert counts(load(dated, quiz="w")) == (0, 0, 15)
    load(plain(*(f"zed,p{n},1" for n in range(5))))
    with pytest.raises(api.Conflict, match="undo that upload first"):
        load(table("student,problem,correct,date", *(f"zed,p{n},1,2026-05-04" for n in range(5))))


def test_in_a_log_this_weeks_q1_does_not_go_to_last_weeks_skill():
    load(table("Student,Question,Topic,Correct", "ann,Q1,Area,1"))
    second = table("Student,Question,Topic,Correct", "ann,Q1,Time,0")
    with pytest.raises(api.Conflict, match="another skill"):
        load(second)
    load(second, quiz="Week 2")
    assert tags() == {"Q1": ["Area"], "Week 2 | Q. 1": ["Time"]}


def test_the_page_asks_which_quiz_a_log_is_and_knows_it_again(teacher):
    for week, (day, mark) in enumerate(((4, 1), (11, 0), (11, 0))):
        teacher.upload(table("Student,Question,Correct,Date", f"ann,Q1,{mark},2026-05-{day:02}"), f"week {week}.csv")
        teacher.press()
    assert (set(tags()), marks()) == ({"week 0 | Q. 1", "week 1 | Q. 1"}, {"ann": "10"})
    teacher.upload(table("Student,Question,Correct", "bo,Q7,1"))
    teacher.press("preview", quiz="none")
    teacher.press()
    assert "Q7" in tags()


@pytest.mark.parametrize("others", [True, False])
def test_a_model_that_learnt_from_an_undone_file_says_so_until_it_is_replaced(teacher, others):
    if others:
        simulated_course()
    outcome = load(table("student,problem,skill,correct", *(f"s{n % 4},p{n % 7},a,{n % 3 % 2}" for n in range(40))))
    run("kt_train")
    assert "has learnt from this upload" in teacher.get(teacher.url("undo_import", outcome.import_id))
    assert "learnt from an undone import" in run("kt_undo", str(outcome.import_id))
    pages = ("health", "overview") if others else ("health",)
    assert all("since been undone" in teacher.get(teacher.url(page)) for page in pages)
    run("kt_train")
    assert not any("since been undone" in teacher.get(teacher.url(page)) for page in pages)
    assert (Curriculum.objects.get().active_version is not None) == others
    assert_equals_replay()


def test_a_dated_resit_does_not_overwrite_an_undated_sitting():
    load(sheet(bo="00"), quiz="w")
    load(table("Student,Date,Q1,Q2", "bo@example.com,2026-04-20,1,1"), quiz="w")
    load(sheet(cy="00"), quiz="w", date="2026-03-01")
    load(sheet(cy="11"), quiz="w", date="2026-03-20")
    assert marks() == {"bo": "0011", "cy": "0011"}


def test_a_quizs_name_in_other_capitals_is_that_quiz_and_a_log_of_it_is_not_doubled_by_its_sheet():
    load(sheet(bo="00"), quiz="Week 1")
    assert counts(load(sheet(bo="01"), quiz="week 1")) == (0, 1, 1)
    load(table("Student,Quiz,Question,Correct", "cy@example.com,WEEK 1,1,1"))
    with pytest.raises(api.Conflict, match="undo that upload first"):
        load(sheet(cy="1"), quiz="Week 1")
    assert set(tags()) == {"Week 1 | Q. 1", "Week 1 | Q. 2"}
