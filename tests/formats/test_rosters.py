import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rosters import read_roster
from tests.formats.files import upload, values


def members(text, **options):
    roster = read_roster(upload(text), ReadOptions(**options))
    return [(key, person.name, person.section) for key, person in roster.members.items()]


def test_a_typed_roster_needs_only_keys():
    assert members("Class 7\n\nStudent\n007\n\n7\n007\n") == [("007", "", ""), ("7", "", "")]
    assert members("student;name;section\ns1;Pupil One;A\n") == [("s1", "Pupil One", "A")]
    assert members("login,name\ns1,Pupil One\n", mapping={"student": "login"}) == [("s1", "Pupil One", "")]


def test_moodle_participants_get_the_keys_of_its_quizzes():
    [key] = values("Last name,First name,ID number,Email address,Q. 1 /1\nOne,Pupil,5,p@example.com,1\n", "student")
    roster = "First name,Last name,ID number,Email address,Groups\nPupil,One,5,p@example.com,Set 2\n"
    assert members(roster) == [(key, "Pupil One", "Set 2")]


@pytest.mark.parametrize(
    "roster",
    [
        'Student,ID,SIS User ID,Section\n,,,\n  Points Possible,,,\nPupil One,9,S1,A\n"Student, Test",10,,A\n',
        "name,canvas_user_id,user_id,login_id,sections\nPupil One,9,S1,p1,A\n",
        "Student Name,Student ID,Student SIS ID,Email,Section Name\nPupil One,9,S1,p@example.com,A\n",
    ],
)
def test_canvas_lists_get_the_keys_of_its_quizzes(roster):
    [key] = values("name,id,sis_id,submitted,1: Q,1\nPupil One,9,S1,2026-03-02 09:00:05 UTC,x,1\n", "student")
    assert members(roster) == [(key, "Pupil One", "A")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("student,name\ns,One\ns,Two\n", "Line 3.*already listed"),
        ("student,name\n,One\n", "Line 2.*empty"),
        ("who,age\ns,9\n", "needs a student column"),
    ],
)
def test_a_faulty_roster_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        members(text)
