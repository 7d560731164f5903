from tests.rest.conftest import faults

ANSWER = {"course": "c", "student": "s", "problem": "p", "correct": False}


def test_a_response_is_written_and_read(teacher):
    assert teacher.post("attempts/", ANSWER | {"response": " 3/8\n"})["response"] == "3/8"
    for given in (0.5, "x" * 5000, "", None):
        teacher.post("attempts/", ANSWER | {"response": given})
    rows = sorted(teacher.rows("attempts/", course="c"), key=lambda row: row["id"])
    assert [row["response"] for row in rows] == ["3/8", "0.5", "x" * 200, None, None]
    assert faults(teacher.post("attempts/", ANSWER | {"response": ["a"]}, 400)) == [(None, "response")]
