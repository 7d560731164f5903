from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.core import checks
from django.core.management import CommandError
from django.db.models import ProtectedError
from django.utils import timezone

from kt_plugin import api
from kt_plugin.models import (
    Attempt,
    Course,
    Curriculum,
    Erasure,
    ErasureKey,
    Flag,
    Import,
    Problem,
    Skill,
    Student,
    Verdict,
)
from kt_plugin.services import verdicts
from kt_plugin.services.people import erased
from tests.classes import answer, assert_equals_replay, run
from tests.importing.files import load, moodle, table, timed

pytestmark = pytest.mark.usefixtures("live")


def everything_stored():
    return repr([list(model._base_manager.values()) for model in apps.get_app_config("kt_plugin").get_models()])


@pytest.fixture
def pupil(make_user):
    user = make_user("pupil")
    for course in ("c", "other"):
        answer("1111111110", course=course, student="pupil@example.com", student_name="Simulated Pupil")
        api.link_student(course=course, student="pupil@example.com", user=user)
    verdicts.give_verdict(Flag.objects.all(), "confirmed", note="a note on the pupil")
    answer("10", student="classmate")
    return user


@pytest.mark.parametrize("door", ["api by key", "api by user", "command", "user deleted"])
def test_erasure_reaches_every_linked_course_and_leaves_only_a_keyed_hash(pupil, door):
    assert Verdict.objects.count() == 2
    if door == "api by key":
        assert api.erase_student(course="c", student="pupil@example.com") == 2
    elif door == "api by user":
        assert api.erase_student(student=pupil) == 2
    elif door == "command":
        run("kt_erase", "--course", "c", "--student", "pupil@example.com", "--noinput")
    else:
        pupil.delete()

    assert "pupil" not in everything_stored().lower()
    assert (Student.objects.get().key, Attempt.objects.count()) == ("classmate", 2)
    assert list(erased.erased_at([("other", "pupil@example.com"), ("other", "classmate")])) == [
        ("other", "pupil@example.com")
    ]
    assert_equals_replay()


def test_the_same_key_in_an_unlinked_course_is_someone_else():
    answer("1"), answer("1", course="other")
    api.erase_student(course="c", student="s")
    assert Student.objects.get().course.key == "other"
    assert not erased.erased_at([("other", "s")])


def test_the_command_asks_first(monkeypatch):
    answer("1")
    monkeypatch.setattr("builtins.input", lambda question: "no")
    with pytest.raises(CommandError, match="Nothing was erased"):
        run("kt_erase", "--course", "c", "--student", "s")
    assert Attempt.objects.exists()


def test_an_erasure_outlasts_the_secret_key_which_is_not_stored(settings):
    answer("1")
    api.erase_student(course="c", student="s")
    secret, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    with pytest.raises(api.Conflict, match="erased"):
        answer("1")
    assert secret not in everything_stored()
    assert checks.run_checks(databases=["default"]) == []


def test_an_erasure_whose_key_was_never_stored_is_reported_until_the_old_secret_is_given(settings):
    answer("1")
    api.erase_student(course="c", student="s")
    secret, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    ErasureKey.objects.all().delete()
    ErasureKey.objects.create(key="00")
    assert [message.id for message in checks.run_checks(databases=["default"])] == ["kt_plugin.W001"]

    settings.SECRET_KEY_FALLBACKS = [secret]
    run("kt_train")
    settings.SECRET_KEY_FALLBACKS = []
    assert erased.erased_at([("c", "s")]) == {("c", "s"): Erasure.objects.first().erased_at}


@pytest.mark.parametrize("model", [Problem, Student, Course, Curriculum])
def test_deleting_what_attempts_refer_to_is_refused(model):
    answer("1")
    with pytest.raises(ProtectedError):
        model.objects.all().delete()


def test_deleting_a_skill_keeps_its_attempts():
    answer("101")
    Skill.objects.get().delete()
    assert (Attempt.objects.count(), api.mastery(course="c", student="s")) == (3, {})
    assert_equals_replay()


def test_an_old_answer_delivered_again_does_not_bring_an_erased_student_back():
    answer("1", event_id="e")
    api.erase_student(course="c", student="s")
    with pytest.raises(api.Conflict, match="erased"):
        answer("1", event_id="e")
    assert not Student.objects.exists()

    answer("1", timestamp=None)
    assert Attempt.objects.count() == 1


def test_an_event_sent_again_with_no_time_stays_erased_even_after_a_later_answer():
    def send(event):
        return api.record_attempt(course="c", student="s", problem="p", correct=True, event_id=event)

    send("old")
    api.erase_student(course="c", student="s")
    for new in ("first", "second"):
        with pytest.raises(api.Conflict, match="erased"):
            send("old")
        send(new)
    with pytest.raises(api.Conflict, match="erased"):
        answer("1", problem="p", skills=())
    assert sorted(Attempt.objects.values_list("event_id", flat=True)) == ["first", "second"]


def test_an_answer_dated_ahead_stays_erased_and_the_students_next_one_counts():
    ahead = timezone.now() + timedelta(hours=8)
    file = table("student,problem,correct,timestamp", f"s,p,1,{ahead.isoformat()}")
    load(file)
    api.erase_student(course="c", student="s")
    assert load(file).left_out == {"erased": 1}
    with pytest.raises(api.Conflict, match="erased"):
        answer("1", timestamp=ahead)
    assert answer("1", timestamp=None)[0].pk


@pytest.mark.parametrize("steps", ["merge move erase", "erase return move", "move erase"])
def test_an_erasure_goes_wherever_the_student_does(steps):
    api.create_course(course="d"), load(timed("old,p,1,01")), load(file := timed("s,q,1,02"))
    key = "old" if "merge" in steps else "s"
    actions = {
        "merge": lambda: api.merge_students(course="c", duplicate="s", into="old"),
        "move": lambda: api.move_student(course="c", student=key, to="d"),
        "erase": lambda: api.erase_student(course="c", student=key),
        "return": lambda: answer("1", timestamp=None),
    }
    for step in steps.split():
        actions[step]()
    assert [load(file, course).stored for course in "cd"] == [0, 0]


@pytest.mark.parametrize("name", ["Gil_Fox_resit.csv", "FOX-gil.csv", "resitGilFox2.csv", "Gíl resit.csv", "gfox7.csv"])
def test_no_file_name_preview_or_admin_log_keeps_an_erased_name(client, make_user, name):
    file = table("student,student_name,problem,correct", "gfox7@example.com,Gil Fox,p,1", "other,Ann Lee,p,1")
    load(file, name=name), load(file, name="agile week 2.csv")
    answer("1", student="twin", student_name="Gil Fox")
    client.force_login(make_user("root", is_staff=True, is_superuser=True))
    for student in Student.objects.all():
        client.post(f"/admin/kt_plugin/student/{student.pk}/change/", {"name": student.name})
    api.merge_students(course="c", duplicate="twin", into="gfox7@example.com")
    api.erase_student(course="c", student="twin")

    assert [row[0] for row in load(file, name=name, dry_run=True).sample] == ["Ann Lee"]
    load(file, name=name)
    assert list(Import.objects.order_by("pk").values_list("file_name", flat=True)) == ["", "agile week 2.csv", ""]
    assert [entry.object_repr for entry in LogEntry.objects.all()] == ["Ann Lee"]
    assert "fox" not in everything_stored().lower()


def test_a_quiz_that_was_named_after_the_student_goes_with_them():
    load(moodle(gilfox="10"), name="Gil_Fox_resit.csv")
    assert "Gil_Fox" in Problem.objects.first().key
    api.erase_student(course="c", student="gilfox@example.com")
    assert "fox" not in everything_stored().lower()
    load(moodle(gilfox="10"), name="Gil_Fox_resit.csv")
    assert "fox" not in everything_stored().lower()


def test_the_names_of_a_duplicate_and_of_the_account_go_too_but_not_a_word_that_only_looks_alike(make_user):
    for name in ("Hale resit.csv", "Ito.csv", "week1_marks.csv"):
        load(timed("other,p,1,01"), name=name)
    answer("1"), answer("1", student="twin", start=1, student_name="Mark Hale")
    api.link_student(course="c", student="s", user=make_user("u7", last_name="Ito"))
    Student.objects.filter(key="s").update(name="M")
    api.merge_students(course="c", duplicate="twin", into="s")
    api.erase_student(course="c", student="s")
    assert list(Import.objects.exclude(file_name="").values_list("file_name", flat=True)) == ["week1_marks.csv"]
