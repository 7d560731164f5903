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
    assert (log.format, log.by_sitting, log.findings.needs_quiz) == ("moodle", True, False)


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
    assert (log.quiz, log.findings.needs_quiz, log.table.problem[0]) == (quiz, True, f"{quiz} | Q. 1")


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
    assert not read(latest).findings.needs_quiz


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("Last name,State,Grade/2.00,Response 1", "Grades report"),
        ("Last name,State,Grade/2.00", "marks for each question"),
        ("Last name,Status,Started,Completed,Duration", "maximum grade is 0"),
        ("Timestamp,Email Address,Score,What is 2 + 2?", "Download responses"),
        ("Name,ID,Submitted,ItemID,ItemType,What?,EarnedPoints,Status", "New Quiz"),
        ("section,submitted,11: One,1,n correct", "anonymous"),
        ("name,id,submitted,11: One,1,Two,2", "must pair each question"),
    ],
)
def test_the_wrong_report_gets_advice(header, advice):
    assert advice in str(refusal(header + "\n"))


@pytest.mark.parametrize(
    ("header", "finished", "unfinished", "waiting", "month"),
    [
        (
            "Nachname;Vorname;Ort;E-Mail;Status;Begonnen;Beendet;Dauer;Bewertung/3,00;F 1 /1,00;F 2 /2,00",
            "Beendet",
            "In Bearbeitung",
            "Bewertung notwendig",
            "März",
        ),
        (
            "Nom;Prénom;Service;Courriel;État;Commencé;Terminé;Durée;Note/3,00;Q. 1 /1,00;Q. 2 /2,00",
            "Terminée",
            "En cours",
            "Nécessite évaluation",
            "mars",
        ),
        ("姓;名;所属;メール;状態;開始;完了;時間;評点/3.00;問1 /1.00;問2 /2.00", "終了", "進行中", "要評定", "March"),
    ],
)
def test_moodle_is_read_in_any_language_with_the_keys_of_the_english_report(
    header, finished, unfinished, waiting, month
):
    start, end = (f"2 {month} 2026  09:{minute}" for minute in ("00", "10"))
    rows = [
        f"One;Pupil;School;a@example.com;{finished};{start};{end};10 min;1,50;1,00;0,50",
        f"Two;Pupil;School;b@example.com;{unfinished};{start};-;-;-;-;-",
        f"Three;Pupil;School;c@example.com;{finished};{start};{end};10 min;{waiting};0,00;{waiting}",
        "Mittel;;;;;;;;1,50;0,50;0,50",
    ]
    log = read("\n".join([header, *rows]), quiz="w")
    english = read(MOODLE + sitting("1.00,0.50") + sitting("0,Requires grading", "c"), quiz="w")
    same = ["student", "problem", "score", "timestamp"]
    assert log.table[same].to_numpy().tolist() == english.table[same].to_numpy().tolist()
    assert (log.table.student_name[0], log.report.left_out) == ("Pupil One", {"averages": 1, "sitting not finished": 1})


def test_moodles_question_numbers_are_free_text_and_can_repeat():
    header = MOODLE.replace("Q. 1 /1.00,Q. 2 /2.00", "Q. 4 (ii) /1.00,Q. 5 /1.00,Q. 5 /1.00")
    found = values(header + sitting("1,0,1"), "problem", "score", quiz="w")
    assert found == [["w | Q. 4 (ii)", 1], ["w | Q. 5", 0], ["w | Q. 5 #2", 1]]


@pytest.mark.parametrize(
    ("columns", "marks", "cause"),
    [
        ("Grade/4,Q. 1 /1,Q. 2 /1,Q. 3 /1,Q. 4 /1", "3,1,1,1,1", "2 decimal places"),
        ("Grade/1,Q. 1 /0,Q. 2 /0,Q. 3 /0", "1,0,0,0", "2 decimal places"),
        ("Grade/2.00,Q. 1 /1.00,Q. 2 /1.00", "0.00,2.00,-2.00", "Certainty-based"),
    ],
)
def test_moodle_settings_that_hide_the_marks_stop_the_file(columns, marks, cause):
    text = MOODLE.partition("Grade")[0] + columns + "\n" + sitting("").removesuffix("1,\n") + marks
    assert cause in str(refusal(text, skip_bad_rows=True))


def test_whole_marks_that_add_up_are_read():
    header = MOODLE.replace("Grade/3.00,Q. 1 /1.00,Q. 2 /2.00", "Grade/3,Q. 1 /1,Q. 2 /2")
    assert values(header + sitting("1,0"), "score") == [1, 0]


def test_resits_that_may_only_repeat_earlier_answers_are_asked_about():
    def sittings(*marks):
        times = ({"start": f"{hour}:00", "end": f"{hour}:10"} for hour in range(1, 10))
        return MOODLE + "".join(sitting(each, **when) for each, when in zip(marks, times, strict=False))

    text = sittings("1,0", "1,0", "1,2", "1,2", "1,2")
    assert refusal(text).field == "resits"
    assert values(text, "score", resits="changed") == [1, 0, 1]
    assert len(values(text, "score", resits="all")) == 10
    assert len(values(sittings("1,2", "1,2", "1,2", "1,2", "0,2"), "score")) == 10


def canvas(*rows, header=CANVAS):
    return header + "".join(f"P{n},{n},,2026-03-02 09:00:05 UTC,1,{row}\n" for n, row in enumerate(rows, 1))


def test_a_canvas_choice_with_no_text_can_be_wrong():
    assert values(canvas(",1,y,2,,0,2,0,3", ",0,,0,,0,0,2,0"), "score") == [1, 1, 0]


def test_a_question_that_was_not_in_a_canvas_sitting_is_not_a_blank():
    assert values(canvas("x,1,y,2,,0,2,0,3", "x,0,,,,0,0,1,0"), "score", blanks_wrong=True) == [1, 1, 0]


def test_an_ungraded_essay_is_not_wrong():
    log = read(canvas("x,0,Because it is,0,,0,1,1,0", "y,1,It just is,0,,0,2,0,1", "y,1,Heat rises,2,,0,2,0,3"))
    assert log.table[["problem_title", "score"]].to_numpy().tolist() == [["One", 0], ["One", 1], ["One", 1], ["Two", 1]]
    assert log.report.answers_left_out["not graded yet"] == 2


@pytest.mark.parametrize(
    ("text", "blank"), [('"a=>,b=>"', 1), ('"n=>4,"', 1), ('",,"', 1), ('"a=>,b=>2"', 0), ('",7"', 0)]
)
def test_a_skipped_question_of_several_parts_is_a_blank(text, blank):
    assert read(canvas(f"x,1,{text},0,,0,1,1,1")).report.blank_answers == blank


@pytest.mark.parametrize("attempt", [("", ""), ("intento,", "2,")])
def test_canvas_is_read_in_any_language(attempt):
    header = f"nombre,clave,sis_id,sección,section_id,section_sis_id,enviado,{attempt[0]}11: Uno,2.0,bien,mal,puntos\n"
    log = read(f"{header}Ida,5,,B,1,,2026-03-02 09:00:05 UTC,{attempt[1]}x,1.0,0,0,1\n")
    assert log.table[["student", "student_name", "score"]].to_numpy().tolist() == [["5", "Ida", 0.5]]
    assert (log.table.timestamp[0].second, log.findings.people["5"].section) == (5, "B")


def test_one_id_with_several_names_is_asked_about():
    text = canvas("x,1,y,2,,0,2,0,3", "x,0,y,2,,0,1,1,2").replace("P2,2", "P2,1")
    assert "“P1”, “P2”" in str(refusal(text, skip_bad_rows=True))
    assert set(values(text, "student", mapping={"student": "name"})) == {"P1", "P2"}


@pytest.mark.parametrize(
    "words", [("Timestamp", "Username", "Score", "Feedback"), ("Zeit", "Nutzer", "Punkte", "Antwort")]
)
def test_google_forms(words):
    questions = ",".join(f"{text},{text} [{words[2]}],{text} [{words[3]}]" for text in ("Your class", "3 + 4?", "Why?"))
    rows = [
        "2026/05/04 9:00:00 AM GMT+1,a@x.org,1.00 / 3,B,-- / 0,,7,1.00 / 1,,Because,-- / 2,",
        "2026/05/04 9:01:00 AM GMT+1,b@x.org,1.00 / 3,B,-- / 0,,,0.00 / 1,,Since,1.00 / 2,Nearly",
    ]
    log = read("\n".join([f"{words[0]},{words[1]},Total,{questions}", *rows]))
    assert log.table[["student", "problem_title", "score"]].to_numpy().tolist() == [
        ["a@x.org", "3 + 4?", 1],
        ["b@x.org", "Why?", 0.5],
    ]
    assert log.report.answers_left_out == {"question worth no points": 2, "not graded yet": 1, "no answer": 1}
    assert log.table.timestamp[0].hour == 8


def test_gradescope():
    header = (
        "Name,SID,Email,Total Score,Max Points,Status,Submission ID,View Count,1: Area (4.0 pts),2.1: Time (1.0 pts)\n"
    )
    log = read(
        header + "Ida,1,i@x.org,3,5,Ungraded,91,1,3.0,\nJo,2,j@x.org,,5,Missing,,,,\n", quiz="w", blanks_wrong=True
    )
    assert log.table[["student", "problem", "score"]].to_numpy().tolist() == [["i@x.org", "w | Q. 1", 0.75]]
    assert (log.format, log.report.left_out) == ("gradescope", {"absent": 1})


def test_zipgrade():
    header = "QuizName,FirstName,LastName,StudentID,Possible Points,Key Version,"
    header += "Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2\n"
    rows = "Area,Ida,Ash,4,6,A,B,B,2,C,A,C,1,P\nArea,Jo,Elm,,6,A,,B,0,X,D,C,0,X\nArea,Kit,Oak,6,6,B,A,A,2,C,,C,0,X\n"
    assert values(header + rows, "student", "problem", "score") == [
        ["4", "Area | Q. 1", 1],
        ["4", "Area | Q. 2", 0.25],
        ["Jo Elm", "Area | Q. 2", 0],
        ["6", "Area (version B) | Q. 1", 1],
    ]
