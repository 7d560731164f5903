import csv
import io
import random

import openpyxl
import pandas as pd
import pytest

from kt_plugin.formats import bounds
from tests.formats.files import faults, read, refusal, values, workbook

SHARES = {"Ida": [1, 0.5, 0], "Jo": [0, 1, 0.25], "Kit": [1, 0, 1]}
ROWS = "Ida,1,1,0\nJo,0,2,1\nKit,1,0,4\n"


def shares(content, **options):
    table = read(content, **options).table
    return {student: rows.score.tolist() for student, rows in table.groupby("student", observed=True)}


SHEETS = {
    "maxima in the header": "Student,Q1 /1,Q2 (2 marks),Q3 [out of 4]\n" + ROWS,
    "a row of maxima": "Name,1,2,3\nOut of,1,2,4\n" + ROWS,
    "maxima above the header": "Term test\nMax marks,1,2,4\nPupil,Q1,Q2,Q3\n" + ROWS,
    "maxima at the foot": "Student,Q1,Q2,Q3\n" + ROWS + "\nPoints possible,1,2,4\n",
    "a row called Max": "Student,Q1,Q2,Q3\nMax,1,2,4\n" + ROWS,
    "bare maxima": "Student,Q1,Q2,Q3\n,/1,/2,/4\n" + ROWS,
    "marks with their maxima": "Student,Q1,Q2,Q3\nIda,✓,1/2,0%\nJo,x,2/2,25%\nKit,yes,0/2,100%\n",
    "totals and averages": (
        "No.,Student,Class,SEN,Q1 (1),Q2 (2),Q3 (4),Total (7),%,Grade,Comment\n"
        "1,Ida,7A,0,1,1,0,2,29%,4,Tired\n2,Jo,7A,1,0,2,1,3,43%,5,\n3,Kit,7A,0,1,0,4,5,71%,7,\n"
        ",Class average,,,0.67,1,1.67,3.3,48%,,\n,Min,,,0,0,0,2,,,\n,Max,,,1,2,4,5,,,\n"
    ),
    "another language": (
        "Schüler;A1 (1 P);A2 (2 P);A3 (4 P);Summe (7 P)\nIda;1;1,0;0;2\nJo;0;2;1;3\nKit;1;0;4;5\n"
        "Schnitt;0,67;1;1,67;3,33\n"
    ),
    "topics as headings": "Name,Area /1,Time /2,Ratio /4,Gesamt /7\nIda,1,1,0,2\nJo,0,2,1,3\nKit,1,0,4,5\n",
    "a line of units": "Student,Q1 \uff081\uff09,Q2 (2),Q3 (4)\n,(marks),(marks),(marks)\n" + ROWS,
    "maxima called a total": "Name,Q1,Q2,Q3\nTotal marks,1,2,4\n" + ROWS,
    "maxima with no label": "Name,Q1,Q2,Q3\n,1,2,4\n" + ROWS,
    "maxima in other words": "Name,Q1,Q2,Q3\nMarks possible,1,2,4\n" + ROWS + "Mode,1,1,1\n",
    "merged headings": "Name,Q1,,Q2\n,a,b,\nOut of,1,2,4\n" + ROWS,
    "merged headings over the names": ",Q1,,Q2\nName,a,b,a\nOut of,1,2,4\n" + ROWS,
    "assessments as headings": "Name,Quiz 1,Test,Exam\nOut of,1,2,4\n" + ROWS,
    "unknown headings": "S.No,Klasse,Kind,Q1 /1,Q2 /2,Q3 /4\n1,7a,Ida,1,1,0\n2,7b,Jo,0,2,1\n3,7c,Kit,1,0,4\n",
    "headings like Moodle's": "Surname,Q. 1 /1,Q. 2 /2,Q. 3 /4\n" + ROWS + "Lu,abs,,\nAverage,1,1,2\n",
    "a child with no address": "Name,Email,Q1 /1,Q2 /2,Q3 /4\nIda,,1,1,0\nJo,,0,2,1\nKit,,1,0,4\n",
    "no heading for the names": ",Q1 /1,Q2 /2,Q3 /4\n" + ROWS,
    "absent students": "Student,Q1 /1,Q2 /2,Q3 /4\nLu,abs,,\nMo,,,\nNat,A,A,A\nOz,-,-,-\n" + ROWS,
    "ids that are row numbers": "ID,Name,Q1 /1,Q2 /2,Q3 /4\n1,Ida,1,1,0\n2,Jo,0,2,1\n3,Kit,1,0,4\n",
    "comments beside marks": "Student,Q1 /1,Q1 comment,Q2 /2,Q3 /4\nIda,1,ok,1,0\nJo,0,hm,2,1\nKit,1,,0,4\n",
}


@pytest.mark.parametrize("sheet", SHEETS)
def test_a_sheet_gives_the_same_marks_however_it_is_laid_out(sheet):
    assert shares(SHEETS[sheet], blanks_wrong=True) == SHARES
    assert (
        shares(
            workbook(
                Marks=list(
                    csv.reader(
                        SHEETS[sheet].replace(";", "\t").splitlines(), delimiter="\t" if ";" in SHEETS[sheet] else ","
                    )
                )
            )
        )
        == SHARES
    )


def test_a_maximum_that_the_file_lacks_is_asked_for():
    text = "Student,Q1,Q2,Q3\n" + ROWS
    error = refusal(text, skip_bad_rows=True)
    assert (error.field, "highest marks are 1, 2, 4" in str(error)) == ("max_score", True)
    assert shares(text, max_score="1, 2, 4") == SHARES
    assert shares(text, max_score=4)["Kit"] == [0.25, 0, 1]
    assert refusal(text, max_score="2,4").field == "max_score"


def test_questions_have_the_same_keys_however_they_are_numbered():
    found = values(
        "Student,question 1,q2,3 (a),Q4: Area,What is 8 / 2\nIda,1,1,1,1,0\n", "problem", quiz="w", questions=["#6"]
    )
    assert found == [f"w | {key}" for key in ("Q. 1", "Q. 2", "Q. 3a", "Q. 4", "What is 8 / 2")]
    assert values("Student,Q1 (1),Q1 (2)\nIda,1,1\n", "score") == [1, 1]


def test_skills_and_an_answer_key():
    text = "Student,Q1,Q2,Q3\nTopic,Area,Area~~Time,\nKey,A,0.5,north\nIda,a,.5 ,North\nJo,B,0.50,\n"
    assert values(text.replace(".5 ", "0.5"), "skills", "score") == [
        ["Area", 1],
        ["Area~~Time", 1],
        ["", 1],
        ["Area", 0],
        ["Area~~Time", 1],
    ]
    assert values("Topic,Area,,Time\nStudent,Q1,Q2,Q3\nIda,1,0,1\n", "skills") == ["Area", "Area", "Time"]
    assert "Add a row named Key" in str(refusal("Student,Q1,Q2\nIda,B,C\nJo,C,D\n"))


@pytest.mark.parametrize("name", ["Max", "Min", "Sum", "Mark"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_child_whose_name_is_also_a_label_is_a_student(name, place):
    rows = ["Ida,1,0", "Jo,0,1"]
    rows.insert(place, f"{name},1,0")
    assert shares("\n".join(["Student,Q1,Q2", *rows]))[name] == [1, 0]


def test_a_blank_is_left_out_unless_it_is_to_be_wrong_and_absence_never_is():
    text = "Student,Q1,Q2,Q3\nIda,1,,\nJo,0,excused,\n"
    assert shares(text) == {"Ida": [1], "Jo": [0]}
    assert shares(text.replace("excused", "1"), blanks_wrong=True) == {"Ida": [1, 0], "Jo": [0, 1]}
    assert shares(text, blanks_wrong=True)["Jo"] == [0]


def test_a_sheet_of_ticks_and_gaps_is_not_read_as_all_right():
    text = "Student,Q1,Q2,Q3\nIda,1,,1\nJo,,1,\n"
    assert refusal(text).field == "blanks_wrong"
    assert shares(text, blanks_wrong=True) == {"Ida": [1, 0, 1], "Jo": [0, 1, 0]}


def test_a_typing_error_is_a_bad_row_and_a_wrong_maximum_stops_the_file():
    assert faults("Student,Q1 /5,Q2 /5\nIda,44,1\nJo,6,huh\nKit,2,3\n") == [(2, "Q1 /5"), (3, "Q2 /5")]
    assert refusal("Student,Q1 /5,Q2 /5\nIda,7,1\nJo,9,2\nKit,8,3\n", skip_bad_rows=True).field == "max_score"


def test_a_student_on_two_rows_needs_two_dates():
    assert faults("Student,Q1,Q2\nIda,1,0\nJo,1,1\nIda,0,0\n") == [(4, "Student")]
    assert shares("Student,Date,Q1\nIda,2026-05-04,0\nIda,2026-05-11,1\n") == {"Ida": [0, 1]}


def test_a_list_of_answers_is_not_taken_for_a_sheet():
    text = "Student,Task,Got\nIda,1,1\nIda,0,0\nJo,1,1\nJo,0,1\n"
    assert refusal(text, skip_bad_rows=True).field == "mapping"
    assert shares(text, mapping={"problem": "#2", "score": "#3"}) == {"Ida": [1, 0], "Jo": [1, 1]}


def test_the_user_can_say_that_there_is_no_header_and_which_columns_to_leave_out():
    chosen = {"header_line": 0, "mapping": {"student": "#1"}, "ignore": ["#2"], "max_score": "1 2 4"}
    assert shares("Ida,12,1,1,0\nJo,11,0,2,1\nKit,12,1,0,4\n", **chosen) == SHARES


def test_canvass_gradebook_is_a_sheet():
    header = "Student,ID,SIS User ID,Section,Area (4411),Time (4412),Current Score\n"
    rows = '    Points Possible,,,,2.00,4.00,(read only)\n"Ash, Ida",9,S1,B,1.00,EX,50\n"Student, Test",10,,B,2,4,100\n'
    assert values(header + rows, "student", "score") == [["9", 0.5]]


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_a_matrix_needs_no_header(separator):
    text = "1 0 NA\n0 1 1\n".replace(" ", separator)
    assert shares(text, quiz="m") == {"m, row 1": [1, 0], "m, row 2": [0, 1, 1]}
    assert shares(f"Item1,Item2,Item3\n{text.replace(separator, ',')}", quiz="m") == shares(text, quiz="m")


def test_a_date_can_be_given_for_a_sheet_with_none():
    times = values("Student,Q1,Q2\nIda,1,0\n", "timestamp", date="2026-05-04", zone="Europe/Paris")
    assert times == [pd.Timestamp("2026-05-03 22:00Z")] * 2


@pytest.mark.parametrize("seed", range(20))
def test_a_random_sheet_gives_its_own_marks_whatever_the_batch_size_and_last_line_end(seed, monkeypatch):
    chance = random.Random(seed)
    maxima = [chance.randint(1, 6) for _ in range(chance.randint(2, 8))]
    marks = {f"Pupil {n}": [chance.randint(0, top) for top in maxima] for n in range(chance.randint(1, 30))}
    names = [chance.choice(["Q{}", "Task {}", "Part {}a"]).format(n + 1) for n in range(len(maxima))]
    rows = [
        ["Name", *names, "Total"],
        ["Out of", *maxima, sum(maxima)],
        *([key, *row, sum(row)] for key, row in marks.items()),
    ]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    expected = {
        key: pytest.approx([mark / top for mark, top in zip(row, maxima, strict=True)]) for key, row in marks.items()
    }
    assert shares(text) == shares(text + "\n") == expected
    monkeypatch.setattr(bounds, "BLOCK_BYTES", chance.randint(1, 99))
    monkeypatch.setattr(bounds, "BATCH_CELLS", chance.randint(1, 40))
    assert shares(text) == expected


def test_a_cell_shown_as_a_percentage_is_one():
    book = openpyxl.load_workbook(io.BytesIO(workbook(Marks=[["Name", "Q1 /4", "Q2 /4"], ["Ida", 0.75, 1]])))
    book.active["B2"].number_format = "0%"
    book.save(saved := io.BytesIO())
    assert shares(saved.getvalue()) == {"Ida": [0.75, 0.25]}


@pytest.mark.parametrize("heading", ["Spelling 9/12", "Q1 (2019)", "Q1 (4.2)"])
def test_not_every_number_in_a_heading_is_a_maximum(heading):
    assert refusal(f"Name,{heading}\nIda,3\n").field == "max_score"


def test_a_band_of_topics_over_the_questions_gives_their_skills():
    assert values("Name,Area,,Time,\n,Q1,Q2,Q3,Q4\nIda,1,0,1,1\n", "skills") == ["Area", "Area", "Time", "Time"]


def test_a_closing_row_called_max_has_the_maxima_unless_it_is_only_the_highest_marks():
    text = "Name,Q1,Q2\nIda,1,1\nJo,0,1\nAverage,0.5,1\nMax,{}\n"
    assert shares(text.format("2,4"))["Ida"] == [0.5, 0.25]
    assert shares(text.format("1,1"))["Ida"] == [1, 1]


def test_two_quizzes_one_under_the_other_are_refused():
    assert "second row of maximum marks" in str(refusal("Name,Q1,Q2\nOut of,2,2\nIda,2,1\nOut of,5,5\nJo,5,1\n"))


def test_true_and_false_are_answers():
    assert "named Key" in str(refusal("Name,Q1,Q2\nIda,T,F\n"))
    assert shares("Name,Q1,Q2\nKey,T,T\nIda,True,False\n") == {"Ida": [1, 0]}


def test_a_sheet_of_ticks_keeps_the_question_that_nobody_got_right():
    assert shares("Name,Q1,Q2\nIda,1,\nJo,1,\n", blanks_wrong=True) == {"Ida": [1, 0], "Jo": [1, 0]}


@pytest.mark.parametrize(
    "text",
    [
        "Name,Score,Out of\nIda,1,4\n",
        "Name,Question,Points,Total Points\nIda,Q1,1,4\n",
        "Name,Topic,Correct,Total\nIda,Area,1,4\n",
        "Name,Question,Score (out of 4)\nIda,Q1,1\n",
        "Name,Question,Marks Awarded,Marks Available\nIda,Q1,1,4\n",
    ],
)
def test_one_mark_out_of_four_is_never_full_marks(text):
    assert values(text, "score") == [0.25]


def test_a_french_sheet_is_not_taken_for_moodle():
    text = "Nr,Nom,Prénom,Classe,Groupe,Note/20,Ex 1 /10,Ex 2 /10\n1,Ash,Ida,3A,B,15,5,10\n2,Elm,Jo,3A,B,1,0,1\n"
    assert shares(text + "3,Oak,Kit,3A,B,4,2,2\n") == {"Ash Ida": [0.5, 1], "Elm Jo": [0, 0.1], "Oak Kit": [0.2, 0.2]}
