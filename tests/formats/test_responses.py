"""What students gave as their answers, in each format that has it."""

import pandas as pd
import pytest

from kt_plugin import offline
from tests.formats.files import log_with, read, values

CANVAS = (
    "name,id,sis_id,section,section_id,section_sis_id,submitted,501: Match,2.0,502: Add,1.0,"
    "n correct,n incorrect,score\n"
    'Ann,1,,7A,9,,2026-03-04 13:00:07 UTC,"half=>0.5,fifth=>0.2",2.0,4,1.0,2,0,3\n'
    'Bob,2,,7A,9,,2026-03-04 13:01:07 UTC,"half=>,fifth=>",0.0,5,0.0,0,2,0\n'
)
FORMS = (
    "Timestamp,Username,Total score,A?,A? [Score],A? [Feedback],B?,B? [Score],B? [Feedback]\n"
    "2026/03/14 9:10:00 AM GMT+2,ann@example.org,1.00 / 2,6,1.00 / 1,Good,red;blue,0.00 / 1,\n"
)
ZIPGRADE = (
    "QuizName,FirstName,LastName,StudentID,Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2\n"
    "Shapes,Ann,One,101,A,A,1,C,D,B,0,X\nShapes,Bob,Two,102,C,A,0,X,B,B,1,C\n"
)
MOODLE = (
    "Surname,First name,Email address,State,Started on,Completed,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00,Response 2\n"
    "One,Ann,ann@example.org,Finished,2 March 2026 9:00 AM,2 March 2026 9:20 AM,1.00,1.00,0.00,Paris\n"
)
DATASHOP = (
    "Anon Student Id\tProblem Name\tStep Name\tOutcome\tInput\tInput\tKC (Default)\n"
    's\tp\ta\tINCORRECT\t"\tother\tadd\ns\tp\ta\tHINT\t-1\t\tadd\ns\tp\ta\tCORRECT\t-1\t\tadd\n'
)
ASSISTMENTS = (
    "order_id,user_id,problem_id,original,correct,skill_name,answer_text\n"
    "2,7,1,1,0,add,88\n2,7,1,1,0,carry,88\n1,7,2,1,1,add,\n"
)
FILES = {
    "canvas": (CANVAS, ["half=>0.5,fifth=>0.2", "4", "5"]),
    "google-forms": (FORMS, ["6", "red;blue"]),
    "zipgrade": (ZIPGRADE, ["A", "D", "C", "B"]),
    "moodle": (MOODLE, ["", "Paris"]),
    "datashop-transactions": (DATASHOP, ['"', "", "-1"]),
    "assistments": (ASSISTMENTS, ["", "88"]),
    "sheet": ("Student,Q1,Q2,Q3\nKey,B,12,\nann,b,21,1\nbob,C,-,0\n", ["b", "21", "", "C", ""]),
    "kt": ("student,problem,correct,Student Answer\ns,p,0,3/8\ns,q,1,\n", ["3/8", ""]),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_responses_unless_they_are_switched_off(name):
    content, expected = FILES[name]
    log, without = read(content), read(content, mapping={"response": ""})
    assert (log.format, log.table["response"].tolist()) == (name, expected)
    assert set(without.table["response"]) == {""}
    pd.testing.assert_frame_equal(*(each.table.drop(columns="response") for each in (log, without)))


def test_a_blank_that_counts_as_wrong_has_no_response():
    assert values(CANVAS, "response", blanks_wrong=True)[2:] == ["", "5"]
    assert values(FILES["sheet"][0], "response", blanks_wrong=True)[3:] == ["C", "", ""]


def test_a_mark_sheet_may_have_responses_beside_its_marks():
    log = read("Student,Q1,Q1 response,Q2,Q2 comment\nann,0,3/8,1,neat\nbob,1,3/4,0,late\n")
    assert log.table[["score", "response"]].to_numpy().tolist() == [[0, "3/8"], [1, ""], [1, "3/4"], [0, ""]]
    assert log.report.notes == ["Columns not read: “Q2 comment”."]


def test_no_response_makes_a_row_bad():
    cells = ["  two\n\tlines ", "word " * 40_000, "a\0b", "'=1+1", " "]
    assert values(log_with("response", *cells), "response") == [
        "two lines",
        ("word " * 40)[:-1],
        "a\ufffdb",
        "=1+1",
        "",
    ]


def test_responses_are_the_same_in_small_batches(small_batches):
    cells = [f"r{n % 17}" for n in range(90)]
    assert values(log_with("response", *cells), "response") == cells


def test_a_response_column_of_marks_is_still_only_marks():
    mapped = values("student,problem,response\ns,p,1\ns,q,0\n", "score", "response", mapping={"correct": "response"})
    assert mapped == [[1, ""], [0, ""]]
    both = "student,problem,correct,response\ns,p,1,1\ns,q,0,0\n"
    assert values(both, "score", "response") == [[1, ""], [0, ""]]
    assert values(both, "response", mapping={"response": "response"}) == ["1", "0"]
    assert values(both + "s,r,1,0\n", "response") == ["1", "0", "0"]


def test_a_column_called_answer_is_read_only_on_request():
    assert values(log_with("answer", "B"), "response") == [""]
    assert values(log_with("answer", "B"), "response", mapping={"response": "answer"}) == ["B"]


def test_a_frame_keeps_its_responses():
    frame = pd.DataFrame({"student": "s", "problem": [*"pqrs"], "correct": 0, "response": [4.0, None, "'=x", "-2"]})
    table = offline.read_log(frame)
    assert table["response"].tolist() == offline.read_log(table)["response"].tolist() == ["4", "", "'=x", "-2"]
