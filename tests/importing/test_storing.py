from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Import, Problem, Student
from kt_plugin.services.attempts import bulk
from kt_plugin.services.states import rebuilding
from tests.classes import answer, assert_equals_replay, export, run, simulated_course
from tests.importing.files import counts, everything, load, marks, plain, table, tags, timed

FULL = "student,student_name,problem,problem_title,skills,score,timestamp,duration,attempt_number,hints,event_id"


def test_every_column_is_stored_and_no_answer_is_announced(heard, monkeypatch, caplog):
    monkeypatch.setattr(bulk, "MANY", 1)
    outcome = load(table(FULL, "ann,Ann,p,Halves,a~~b,0.5,2026-03-02 09:00:01,12.5,2,1,e1", "bo,,,,a,1,,,,,"))
    columns = (
        "student__name",
        "problem__title",
        "correct",
        "score",
        "timestamp",
        "duration",
        "attempt_number",
        "hints",
    )
    assert list(Attempt.objects.order_by("pk").values_list(*columns, "event_id", "retry", "probability")) == [
        ("Ann", "Halves", False, 0.5, datetime(2026, 3, 2, 9, 0, 1, tzinfo=UTC), 12.5, 2, 1, "e1", True, None),
        ("", "", True, None, None, None, None, None, None, False, None),
    ]
    assert Attempt.objects.filter(timestamp=datetime(2026, 3, 2, 9, 0, 1, tzinfo=UTC)).exists()
    assert (outcome.new_students, outcome.new_problems, outcome.new_skills) == (2, 1, 2)
    assert tags() == {"p": ["a", "b"]}
    assert [name for name, sent in heard.items() if sent] == ["import_finished"]
    assert not caplog.records
    assert_equals_replay()


def test_ties_keep_file_order_and_rows_out_of_order_are_put_in_order():
    load(timed("ann,late,1,30", "bo,x,1,10", "ann,z,0,10", "ann,a,1,10", "ann,m,1,10"))
    assert [row["problem"] for row in export("attempts")] == ["z", "a", "m", "late", "x"]


@pytest.mark.parametrize("use_tz", [True, False])
def test_times_with_no_zone_are_in_the_sites(settings, use_tz):
    settings.TIME_ZONE, settings.USE_TZ = "America/New_York", use_tz
    assert load(timed("ann,p,1,00"), dry_run=True).sample == [["ann", "p", "", "100%", "02 Mar 2026, 09:00"]]
    load(timed("ann,p,1,00"))
    assert export("attempts")[0]["timestamp"] == "2026-03-02T14:00:00+00:00"
    assert counts(load(timed("ann,p,1,00", "ann,p,1,01"))) == (1, 0, 1)


def test_a_dry_run_reports_what_the_import_then_does_and_stores_nothing():
    file = table("student,problem,skills,correct", "ann,p,a,1", "bo,q,,0")
    preview = load(file, dry_run=True)
    assert not Course.objects.exists()
    assert str(preview) == str(load(file))


def test_running_it_again_finishes_an_import_that_died_after_its_commit(monkeypatch):
    with monkeypatch.context() as dead:
        dead.setattr(rebuilding, "rebuild", lambda students, progress: None)
        load(table("student,skills,correct", "ann,a,1"))
    assert export("mastery") == []
    assert load(table("student,skills,correct", "ann,a,1")).stored == 0
    assert len(export("mastery")) == 1
    assert_equals_replay()


def test_a_bad_row_stops_everything_unless_it_is_skipped():
    file = plain("ann,p,1", "bo,p,maybe")
    with pytest.raises(api.InvalidInput, match="Line 3, column “correct”"):
        load(file)
    assert not Course.objects.exists()
    assert load(file, skip_bad_rows=True).reading.bad == 1
    assert marks() == {"ann": "1"}


def test_a_skill_that_cannot_be_stored_is_a_bad_row():
    file = table("student,skills,correct", "ann,~5,1", "ann,a,1")
    with pytest.raises(api.InvalidInput, match="Line 2, column “skills”"):
        load(file)
    assert load(file, skip_bad_rows=True).stored == 1


def test_skills_tag_only_a_problem_that_has_none_and_a_difference_is_reported():
    load(table("student,problem,skills,correct", "ann,p,a,1", "ann,q,,1"))
    outcome = load(table("student,problem,skills,correct", "bo,p,b,1", "bo,q,c,1", "bo,r,d,1", "bo,r,e,0"))
    assert tags() == {"p": ["a"], "q": ["c"], "r": ["d"]}
    assert (outcome.stored, outcome.differing_examples, outcome.new_skills) == (4, ["“p”", "“r”"], 2)
    assert_equals_replay()


def test_without_the_right_to_tag_only_new_problems_get_skills_and_titles():
    load(plain("ann,old,1"))
    load(table("student,problem,problem_title,skills,correct", "bo,old,Old,a,1", "bo,new,New,b,1"), may_tag=False)
    assert tags() == {"old": [], "new": ["b"]}
    assert dict(Problem.objects.values_list("key", "title")) == {"old": "", "new": "New"}


def test_an_export_gives_a_new_course_the_same_attempts_and_mastery_and_its_own_course_nothing():
    simulated_course(students=4)
    for name in ("007", "1e5", "NA", "=1+1", " padded ", 'a "b", c;', "É"):
        answer("101", student=name, skills=(name, "x^2 (a)"), student_name=name)
        api.record_attempt(course="c", student=name, skills=["bare"], score=1 / 3, event_id=name)
    load(plain("undated,p,1", "undated,p,1", "007,p,0"))
    before = everything()
    assert load(before["attempts"]).stored == 0
    load(before["attempts"], "copy")
    assert run("kt_export", "attempts", "--course", "copy") == before["attempts"] == everything()["attempts"]
    assert sorted(map(str, export("mastery", "copy"))) == sorted(map(str, export("mastery")))


def test_an_erased_students_old_and_undated_answers_stay_out():
    load(timed("ann,p,1,00", "bo,p,1,00"), name="Marks of ANN.csv")
    api.erase_student(course="c", student="ann")
    assert Import.objects.get().file_name == ""
    assert load(timed("ann,p,1,00", "ann,hers,1,01", "bo,p,1,00")).left_out == {"erased": 2}
    assert load(plain("ann,p,1")).left_out == {"erased": 1}
    assert (marks(), Student.objects.count(), list(tags())) == ({"bo": "1"}, 1, ["p"])
    later = (timezone.now() + timedelta(hours=1)).isoformat()
    assert load(table("student,problem,correct,timestamp", f"ann,p,0,{later}")).stored == 1


def test_the_history_quotes_no_row():
    load(table("student,student_name,problem,correct,event_id", "ann,Ann,p,1,ann-1"))
    load(table("student,problem,correct,event_id", "ann,p,0,ann-1", "ann,p,ann,ann-2"), skip_bad_rows=True)
    assert "ann" not in str(list(Import.objects.values())).casefold()


def test_a_moved_students_rows_reach_neither_course():
    load(timed("ann,p,1,00", "bo,p,1,00"))
    api.create_course(course="other")
    api.move_student(course="c", student="ann", to="other")
    assert load(timed("ann,p,1,00", "ann,q,0,01", "bo,p,1,00")).left_out == {"moved": 2}
    assert (marks(), marks("other")) == ({"bo": "1"}, {"ann": "1"})


def test_the_commands_import_list_and_undo(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text(table("login,problem,correct", "ann,p,1"))
    arguments = ["kt_import", str(file), "--course", "c", "--curriculum", "maths", "--map", "student=login"]
    assert "nothing was stored" in run(*arguments, "--dry-run")
    assert run(*arguments).startswith("1 new answer.\nRows read: 1.")
    assert Course.objects.get().curriculum.key == "maths"
    with pytest.raises(CommandError, match="uses the curriculum"):
        run(*arguments, "--curriculum", "art")
    number, _when, name, result = run("kt_undo", "--course", "c").strip().split("\t")
    assert (name, result) == ("log.csv", "1 new answer.")
    assert "Answers removed: 1." in run("kt_undo", number, "--dry-run")
    assert marks() == {"ann": "1"}
    run("kt_undo", number)
    assert marks() == {}
    with pytest.raises(CommandError, match="undone already"):
        run("kt_undo", number)


@pytest.mark.parametrize(
    ("name", "attempts", "right", "problems"),
    [
        ("assistments-250-students.csv", 15_882, 10_644, None),
        ("assistments-all-columns.csv", 1_143, 780, None),
        ("moodle-grades.csv", 3_529, 2_483, 9),
        ("canvas-student-analysis.csv", 5, 3, 2),
        ("datashop-student-step.txt", 4, 2, 4),
        ("datashop-transactions.txt", 3, 1, 1),
        ("kdd-cup.txt", 2, 1, 2),
    ],
)
def test_real_exports_give_their_known_results_once(shared_data, name, attempts, right, problems):
    for expected in ((attempts, 0, 0), (0, 0, attempts)):
        assert counts(api.import_file(course="c", file=shared_data / "exports" / name)) == expected
    assert (Attempt.objects.count(), Attempt.objects.filter(correct=True).count()) == (attempts, right)
    assert problems in (None, Problem.objects.count())
