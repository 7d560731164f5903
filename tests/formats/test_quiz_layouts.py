import pytest

from tests.formats.files import faults, read, refusal, values

MOODLE = "Last name,First name,Email address,Status,Started,Completed,Duration,Grade/3.00,Q. 1 /1.00,Q. 2 /2.00\n"
CANVAS = "name,id,sis_id,submitted,attempt,11: One,1.0,12: Two,2.0,13: Survey,0.0,n correct,n incorrect,score\n"


def sitting(marks, who="a", state="Finished", start="9:00", end="9:10", taken="10 mins"):
    return f"One,Pupil,{who}@example.com,{state},2 March 2026  {start} AM,2 March 2026  {end} AM,{taken},1,{marks}\n"


def marks_by_id(text, **options):
    return dict(values(text, "event_id", "score", **options))


def test_a_moodle_sitting_gives_an_attempt_for_each_question():
    log = read(MOODLE + sitting("1.00,0.50"), quiz="Week 1")
    found = log.table[["student", "student_name", "problem", "score", "attempt_number"]].to_numpy().tolist()
    assert found == [["a@example.com", "Pupil One", f"Week 1 | Q. {n}", score, 1] for n, score in ((1, 1), (2, 0.25))]
    assert log.table.duration.isna().all()
    assert (log.format, log.is_quiz, log.needs_quiz) == ("moodle", True, False)


def test_every_moodle_row_and_answer_is_accounted_for():
    rows = [sitting("-,Requires grading"), sitting("'-,2", "b"), sitting("Not yet graded,-0.5", "c")]
    rows += [
        sitting("-,-", state="In progress"),
        sitting("-,-", state="Never submitted"),
        "Two,Pupil,d@example.com,-\n",
    ]
    text = MOODLE + "".join(rows) + "Group average,,,,,,,1,0.5 (2),1\nOverall average,,,,,,,1,0.5,1\n"
    log = read(text)
    assert log.table.score.tolist() == [1, 0]
    left_out = {"averages": 2, "sitting not finished": 2, "quiz not attempted": 1, "no marked answer": 1}
    assert (log.report.left_out, log.report.answers_left_out) == (left_out, {"not graded yet": 2, "no answer": 2})
    wrong = read(text, blanks_wrong=True)
    assert (wrong.table.score.tolist(), wrong.report.blank_answers, log.report.blank_answers) == ([0, 0, 1, 0], 2, 2)


def test_decimal_commas_are_read():
    text = (MOODLE + sitting("1.00,0.50")).replace(",", ";").replace(".00", ",00").replace(".50", ",50")
    assert values(text, "score") == [1, 0.25]


def test_a_bad_mark_is_named():
    assert faults(MOODLE + sitting("1,lots")) == [(2, "Q. 2 /2.00")]


def test_ids_survive_regrades_reordering_and_later_sittings():
    quick = {"start": "9:20", "end": "9:20"}
    first = [sitting("0,0"), sitting("0,1", **quick, taken="7 secs"), sitting("1,1", **quick, taken="9 secs")]
    later = [sitting("1,1", "b"), first[2], first[1], sitting("1,0"), sitting("1,2", start="9:30", end="9:40")]
    before, after = marks_by_id(MOODLE + "".join(first)), marks_by_id(MOODLE + "".join(later))
    assert (len(before), len(after)) == (6, 10)
    assert [key for key in before if after[key] != before[key]] == [next(iter(before))]
    assert marks_by_id(MOODLE + "".join(first), zone="Asia/Tokyo") == before


def test_twin_sittings_both_stay_unless_they_must_be_one():
    assert len(read(MOODLE + sitting("1,1", end="9:00", taken="7 secs") * 2).table) == 4
    assert read(MOODLE + sitting("1,1") * 2).report.merged == 1
    assert faults(MOODLE + sitting("1,1") + sitting("1,2")) == [(3, "")]


def test_two_quizzes_share_no_problem_or_id():
    one, two = (read(MOODLE + sitting("1,1"), quiz=quiz).table for quiz in ("Week 1", "Week 2"))
    assert not {*one.problem, *one.event_id} & {*two.problem, *two.event_id}


@pytest.mark.parametrize(
    ("name", "quiz"),
    [("MA7-Ratio-grades (1).csv", "MA7-Ratio"), ("/a/week (2).csv.gz", "week (2)"), ("", "Untitled quiz")],
)
def test_an_unnamed_moodle_quiz_takes_the_files_name(name, quiz):
    log = read(MOODLE + sitting("1,1"), name)
    assert (log.quiz, log.needs_quiz, log.table.problem[0]) == (quiz, True, f"{quiz} | Q. 1")


def test_moodle_students_can_be_keyed_by_another_column():
    text = "Surname,First name,Login,Q. 1 /1\nOne,Pupil,p1,1\n"
    assert values(text, "student", mapping={"student": "Login"}) == ["p1"]
    assert "share a name" in read(text).report.notes[0]


def test_canvas_blanks_partial_credit_and_surveys():
    rows = "A,1,,2026-03-02 09:00:05 UTC,1,x,1,y,1,z,0,1,1,2\nB,2,,2026-03-02 09:00:05 UTC,1,,0,essay,,,0,0,1,0\n"
    log = read(CANVAS + rows + ",,,2026-03-02 09:00:06 UTC,1,x,1,y,2,,0,2,0,3\n")
    assert log.table[["student", "problem_title", "score"]].to_numpy().tolist() == [["1", "One", 1], ["1", "Two", 0.5]]
    assert log.report.answers_left_out == {"question worth no points": 2, "not graded yet": 1, "no answer": 1}
    assert log.report.left_out == {"taken without logging in": 1, "no marked answer": 1}


def test_a_question_that_the_bank_did_not_draw_is_never_wrong():
    rows = "A,1,,2026-03-02 09:00:05 UTC,1,x,1,,,,,1,0,1\nB,2,,2026-03-02 09:00:05 UTC,1,,,,0,,,0,1,0\n"
    assert values(CANVAS + rows, "problem_title", "score", blanks_wrong=True) == [["One", 1], ["Two", 0]]


def test_canvas_ids_do_not_depend_on_the_files_name_or_optional_columns():
    full = marks_by_id(CANVAS + "A,1,,2026-03-02 09:00:05 UTC,2,x,1,y,2,,0,2,0,3\n", name="a.csv")
    latest = "name,id,submitted,12: Reworded,2,11: One,1\nA,1,2026-03-02 09:00:05 UTC,y,2,x,1\n"
    assert marks_by_id(latest, name="b.csv") == full
    assert not read(latest).needs_quiz


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("Last name,State,Grade/2.00,Response 1", "Grades report"),
        ("Last name,State,Grade/2.00", "marks for each question"),
        ('Nachname,Vorname,"Bewertung/2,00","F 1 /1,00"', "English"),
        ("Name,ID,Submitted,ItemID,ItemType,What?,EarnedPoints,Status", "New Quiz"),
        ("section,submitted,11: One,1,n correct", "anonymous"),
        ("name,id,submitted,11: One,1,Two,2", "must pair each question"),
    ],
)
def test_the_wrong_report_gets_advice(header, advice):
    assert advice in str(refusal(header + "\n"))
