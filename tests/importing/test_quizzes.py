import pytest

from kt_plugin import api
from tests.classes import assert_equals_replay
from tests.importing.files import counts, load, marks, moodle, table, tags, undo


def canvas(question, mark=1):
    return table(f"name,id,submitted,{question}: Text,1", f"Ann,7,2026-03-02 09:00:11 UTC,x,{mark}")


def test_two_quizzes_with_a_question_1_stay_apart():
    load(moodle(2, ann="1"), name="Week 1-grades.csv")
    load(moodle(9, ann="0"), name="Week 2-grades.csv")
    assert set(tags()) == {"Week 1 | Q. 1", "Week 2 | Q. 1"}


@pytest.mark.parametrize("second", [moodle(9, ann="00"), moodle(2, bo="00")])
def test_two_quizzes_under_one_file_name_are_not_merged_unasked(second):
    load(moodle(2, ann="10"), name="grades.csv")
    with pytest.raises(api.Conflict, match=r"already a quiz called “grades”.*--quiz"):
        load(second, name="grades.csv")
    assert load(second, name="grades.csv", quiz="Week 2").new_problems == 2


def test_a_corrected_export_previews_and_applies_regrades():
    load(moodle(ann="100", bo="001"), name="Week 1-grades.csv")
    corrected = moodle(ann="110", bo="011", cy="111")
    preview = load(corrected, name="Week 1-grades (1).csv", dry_run=True)
    assert preview.headline() == "3 new answers, 2 marks changed, 4 already there."
    assert marks() == {"ann": "100", "bo": "001"}
    load(corrected, name="Week 1-grades (1).csv")
    assert marks() == {"ann": "110", "bo": "011", "cy": "111"}
    assert_equals_replay()


@pytest.mark.parametrize(("first", "second"), [(moodle(ann="1"), moodle(ann="0")), (canvas(501), canvas(501, 0))])
def test_a_stored_quiz_under_another_name_is_not_doubled_unasked(first, second):
    load(first, quiz="Week | 1")
    with pytest.raises(api.Conflict, match=r"looks like the quiz “Week \| 1”"):
        load(second, name="fixed.csv")
    assert "looks like the quiz" in str(load(second, quiz="Other", dry_run=True))
    assert counts(load(second, quiz="Week | 1")) == (0, 1, 0)


def test_canvas_quizzes_need_no_name():
    assert load(canvas(501)).stored == load(canvas(502)).stored == 1


def test_sections_on_one_curriculum_share_a_quiz_by_naming_it():
    load(moodle(ann="10"), "a", "Week 1.csv", curriculum="maths")
    with pytest.raises(api.Conflict, match="already a quiz"):
        load(moodle(bo="11"), "b", "Week 1.csv", curriculum="maths")
    assert load(moodle(bo="11"), "b", quiz="Week 1", curriculum="maths").new_problems == 0


def test_blanks_are_counted_and_can_be_marked_wrong_later():
    outcome = load(moodle(ann="1-"), quiz="w")
    assert (outcome.stored, outcome.reading.blank_answers) == (1, 1)
    assert counts(load(moodle(ann="1-"), quiz="w", blanks_wrong=True)) == (1, 0, 1)
    assert marks() == {"ann": "10"}


@pytest.mark.parametrize(("duplicate", "into"), [("old", "new"), ("new", "old")])
def test_after_a_merge_a_cumulative_export_under_either_email_doubles_nothing(duplicate, into):
    first = load(moodle(old="10"), quiz="w")
    load(moodle(new="10"), quiz="w")
    api.merge_students(course="c", duplicate=f"{duplicate}@example.com", into=f"{into}@example.com")
    undo(first)
    assert marks() == {into: "10"}
    for file in (moodle(old="10"), moodle(new="10")):
        assert counts(load(file, quiz="w")) == (0, 0, 2)
    assert counts(load(moodle(**{duplicate: "11"}), quiz="w")) == (0, 1, 1)
    assert counts(load(moodle(9, old="0", new="0"), quiz="next")) == (1, 0, 1)
    assert marks() == {into: "110"}
    assert_equals_replay()


@pytest.mark.parametrize(("duplicate", "into"), [("old", "new"), ("new", "old")])
def test_a_merge_keeps_one_answer_where_the_mark_changed_with_the_email(duplicate, into):
    load(moodle(old="10"), quiz="w")
    second = load(moodle(new="11"), quiz="w")
    api.merge_students(course="c", duplicate=f"{duplicate}@example.com", into=f"{into}@example.com")
    assert marks() == {into: "11"}
    undo(second)
    assert marks() == {into: "10"}
    assert_equals_replay()
