import random

import pytest

from kt_plugin import api
from kt_plugin.models import Attempt, Change, Curriculum, Import, Student, Verdict
from kt_plugin.sources.files import tagging, undoing
from tests.classes import answer, assert_equals_replay, export, run, simulated_course
from tests.importing.files import everything, load, marks, moodle, plain, table, tags, timed, undo

NAMED = "student,student_name,problem,problem_title,skills,correct,timestamp"


def test_importing_and_undoing_leaves_everything_as_it_was_under_the_same_model():
    simulated_course()
    load(moodle(ann="10", bo="11"), quiz="w")
    run("kt_train")
    before, known = everything(), export("attempts")[-1]
    log = table(
        NAMED,
        [known["student"], "A name", known["problem"], "A title", "other", "0", "2020-01-01 09:00"],
        "ann@example.com,,w | Q. 1,,tag for the untagged,1,2026-04-01 09:00",
        "new,New,fresh,Fresh,fresh skill,0,2026-04-01 09:00",
        "new,New,,,hidden skill,0,",
    )
    for file, choices in ((log, {}), (moodle(ann="011", cy="101"), {"quiz": "w"})):
        outcome = load(file, **choices)
        assert everything() != before
        undo(outcome)
        assert everything() == before
        assert_equals_replay()
    assert Curriculum.objects.get().fingerprint == ""


def test_answers_that_a_later_import_contained_pass_to_it():
    first, second = load(timed("ann,p,1,00", "bo,q,0,00")), load(timed("ann,p,1,00", "ann,p,0,01"))
    assert undo(first) == undoing.Undoing(removed=1, kept=1, marks=0, verdicts=0)
    assert (marks(), list(tags()), Student.objects.count()) == ({"ann": "10"}, ["p"], 1)
    assert undo(second).removed == 2
    assert (tags(), Student.objects.count(), Change.objects.count()) == ({}, 0, 0)


def test_a_regrade_that_a_later_import_confirmed_passes_to_it():
    _, second, third = (load(moodle(ann=row), quiz="w") for row in ("00", "11", "10"))
    assert undo(second).marks == 0
    assert marks() == {"ann": "10"}
    assert undo(third).marks == 1
    assert marks() == {"ann": "00"}


def test_what_was_edited_since_stays():
    load(moodle(ann="0"), quiz="w")
    regrade = load(moodle(ann="1"), quiz="w")
    api.regrade(attempt=Attempt.objects.get(), score=0.5)
    undo(regrade)
    assert Attempt.objects.get().mark == 0.5
    outcome = load(table(NAMED, "bo,Bo,p,,a,1,"))
    api.tag_problem(course="c", problem="p", skills=["b"])
    undo(outcome)
    assert tags()["p"] == ["b"]


def test_what_another_course_has_come_to_rely_on_stays():
    outcome = load(table(NAMED, "ann,,p,Title,a,1,", "ann,,q,,b,1,"), curriculum="maths")
    other = load(plain("bo,p,1"), "other", curriculum="maths")
    before = everything("other")["mastery"]
    undo(outcome)
    assert (tags(), everything("other")["mastery"]) == ({"p": ["a"]}, before)
    undo(other, "other")
    assert everything()["problems"] == everything()["skills"] == []


def test_a_student_with_live_answers_or_an_account_stays(make_user):
    outcome = load(plain("ann,p,1", "bo,p,1", "cy,p,1"))
    answer("0", student="ann")
    api.link_student(course="c", student="bo", user=make_user("bo"))
    undo(outcome)
    assert sorted(Student.objects.values_list("key", flat=True)) == ["ann", "bo"]
    assert_equals_replay()


def test_without_the_right_to_tag_an_undo_untags_nothing_that_remains(teacher):
    load(plain("ann,old,1"), "theirs", curriculum="maths")
    outcome = load(table(NAMED, "bo,,old,,a,1,", "bo,,new,New,b,1,"))
    undoing.undo(Import.objects.get(pk=outcome.import_id), user=teacher.course.instructors.get())
    assert tags() == {"old": ["a"]}


def test_the_tagging_step_goes_with_the_last_upload_of_its_quiz():
    first = load(moodle(ann="0"), quiz="w")
    record = Import.objects.get()
    tagging.tag_import(record, {problem.pk: ["a"] for problem in tagging.problems_of(record)})
    second = load(moodle(ann="1"), quiz="w")
    undo(first)
    assert (tags(), marks()) == ({"w | Q. 1": ["a"]}, {"ann": "1"})
    undo(second)
    assert everything()["problems"] == everything()["skills"] == []


def test_an_undo_does_not_follow_a_student_to_another_course():
    first, second = load(moodle(ann="0", bo="0"), quiz="w", curriculum="maths"), load(moodle(ann="1"), quiz="w")
    api.create_course(course="other", curriculum="maths")
    api.move_student(course="c", student="ann@example.com", to="other")
    before = everything("other")["attempts"]
    undo(second)
    undo(first)
    assert (marks(), everything("other")["attempts"]) == ({}, before)
    with pytest.raises(api.NotFound):
        undo(first, "other")


def test_verdicts_go_only_with_consent():
    outcome = load(plain("ann,p,0"))
    Verdict.objects.create(attempt=Attempt.objects.get(), decision="confirmed", kind="slip")
    with pytest.raises(api.Conflict, match="1 verdict on a flag would be deleted"):
        undo(outcome)
    assert marks() == {"ann": "0"}
    assert undo(outcome, drop_verdicts=True).verdicts == 1
    assert not Verdict.objects.exists()


@pytest.mark.parametrize("seed", range(11))
def test_in_any_order_undoing_leaves_the_latest_word_of_the_files_that_remain(seed):
    chance = random.Random(seed)
    api.create_course(course="c")
    empty, remaining = everything(), {}
    for step in range(24):
        if step < 12 and (not remaining or chance.random() < 0.7):
            quiz, sitters = chance.choice("vw"), chance.sample(["ann", "bo", "cy"], chance.randint(1, 3))
            rows = {who: chance.choice("01") + chance.choice("01-") for who in sitters}
            said = {(f"{who}@example.com", f"{quiz} | Q. {n}"): m for who in rows for n, m in enumerate(rows[who], 1)}
            remaining[load(moodle(**rows), quiz=quiz, missing="keep").import_id] = said
        elif remaining:
            del remaining[number := chance.choice(list(remaining))]
            api.undo_import(course="c", import_id=number)
        expected = {key: mark for said in remaining.values() for key, mark in said.items()}
        stored = Attempt.objects.values_list("student__key", "problem__key", "correct")
        assert sorted(stored) == sorted((*key, mark == "1") for key, mark in expected.items() if mark != "-")
        assert set(Student.objects.exclude(name="").values_list("key", flat=True)) == {who for who, _ in expected}
    assert everything() == empty
    assert_equals_replay()
