import io
import time

import pytest
from django.core.management import CommandError, call_command

from kt_plugin import api, nightly
from kt_plugin.errors import Conflict
from kt_plugin.formats.keys import account_key
from kt_plugin.lti import addresses, syncing
from kt_plugin.models import Attempt, LtiCourse, LtiMember, LtiPlatform, Student
from kt_plugin.services.people.moving import merge_students
from tests.classes import answer
from tests.lti.conftest import course, kt_lti, launch, page_of, students
from tests.lti.platform import learner, teacher

ONE = learner("1", "Pupil One", email="One@example.org", ext_user_username="pone", lis_person_sourcedid="S101")


def sync(platform, *members):
    platform.members = [teacher(), *members]
    kt_lti("sync")


def upload(key, name="", problem="p"):
    log = f"student,student_name,problem,skills,correct,timestamp\n{key},{name},{problem},add,1,2026-03-02T09:00:00Z\n"
    api.import_file(course=course().key, file=io.BytesIO(log.encode()))


def answers():
    return [each.attempts.count() for each in course().students.order_by("name", "key")]


def test_a_paged_roster_with_gaps_comes_at_launch(platform):
    platform.page_size = 2
    platform.members += [
        learner(1, "Pupil One", status="Active"),
        learner("2", given_name="Pupil", family_name="Two"),
        learner("3"),
        learner("4", "Left", status="Inactive"),
        learner("5", "Observer", roles=["Mentor"]),
        learner("6", ["odd"], roles=None, email=5),
        learner("1", status="Deleted"),
        {"name": "No id"},
        None,
    ]
    launch(platform)
    assert students() == [("", True), ("Pupil One", True), ("Pupil Two", True)]
    launch(platform)
    assert sum("roster" in path for path in platform.asked) == 5


def test_the_nightly_job_follows_the_platform_and_keeps_a_teachers_edits(platform):
    platform.members += [learner(each, each) for each in "ABCD"]
    launch(platform)
    Student.objects.filter(name="A").update(name="A, renamed", active=False)
    platform.members = [teacher(), learner("A", "A2"), learner("B", "B2"), learner("C", status="Inactive")]
    nightly.prepare()
    assert students() == [("A, renamed", False), ("B2", True), ("C", False), ("D", False)]
    sync(platform, learner("D"))
    assert students()[3] == ("D", True)


def test_a_platform_that_fails_part_way_changes_nothing(platform, other_platform):
    platform.members += [learner("1", "A"), learner("2", "B")]
    browser = launch(platform)
    platform.members, platform.page_size = [learner("3", "C"), learner("4", "D")], 1
    for reply, reason in [
        ((500, "", {}), "status 500"),
        ((200, "<html>", {}), "could not be read"),
        ((200, {}, {}), "could not be read"),
        ((200, {"members": [], "context": {"id": "8"}}, {}), "another course"),
        ((200, {"members": []}, {"Link": '</roster/7>; rel="next"'}), "does not end"),
        ((200, {"members": []}, {"Link": f'<{other_platform.url}/roster/7>; rel="next"'}), "not registered"),
        ((307, "", {"Location": f"{other_platform.url}/roster/7"}), "status 307"),
    ]:
        platform.faults["/roster/7?from=1"] = lambda request, reply=reply: reply
        with pytest.raises(CommandError, match=reason):
            kt_lti("sync")
    assert "status 307" in browser.get(page_of(rest="settings/")).text
    platform.members = []
    with pytest.raises(CommandError, match="empty"):
        kt_lti("sync")
    LtiCourse.objects.update(roster_url=f"{other_platform.url}/roster/7")
    with pytest.raises(CommandError, match="not registered"):
        kt_lti("sync")
    assert (students(), other_platform.asked) == ([("A", True), ("B", True)], [])


def test_a_roster_that_hangs_does_not_hold_up_the_launch(platform, monkeypatch):
    monkeypatch.setattr(syncing, "LAUNCH_WAIT", 0.3)
    platform.faults["/roster/7"], began = platform.hang, time.monotonic()
    assert launch(platform).landed["Location"] == page_of()
    assert time.monotonic() - began < 5
    platform.faults.clear()
    sync(platform, ONE)
    assert (students(), LtiCourse.objects.get().roster_error) == ([("Pupil One", True)], "")


def test_an_address_belongs_to_a_platform_only_by_its_whole_origin():
    platform = LtiPlatform(issuer="https://lms.example/a", service_origins=["https://b.example:8443"])
    for url in ("https://LMS.example:443/x?y=[1]", "https://b.example:8443"):
        assert addresses.belongs(url, platform)
    hosts = ("lms.example.c.example", "lms.example@c.example", "lms.example\\@c.example", "lms.example:1", "b.example")
    for url in ("http://lms.example/", "", None, "https://lms.example/\n", *(f"https://{host}/" for host in hosts)):
        assert not addresses.belongs(url, platform)


@pytest.mark.parametrize("roster_first", [True, False])
def test_one_person_is_one_student_whichever_came_first(platform, roster_first):
    launch(platform)
    if roster_first:
        sync(platform, ONE)
    for n, key in enumerate(("one@EXAMPLE.org", "pone", "S101")):
        upload(key, "One Pupil", f"p{n}")
    for n, name in enumerate(("1", "pone")):
        answer("1", course().key, account_key(platform.url, name), start=n)
    sync(platform, ONE)
    launch(platform, subject="1", role="student")
    assert answers() == [5]
    assert LtiMember.objects.get(subject="1").student == course().students.get()


def test_two_people_are_never_joined(platform):
    browser = launch(platform)
    for n, (key, name) in enumerate(
        [("home@example.org", ""), ("b@example.org", "Elder B"), ("12", ""), ("S9", "Gone")]
    ):
        upload(key, name, f"p{n}")
    sync(platform, learner("9", "Gone", lis_person_sourcedid="S9"))
    sync(
        platform,
        learner("1", "Twin A", email="home@example.org"),
        learner("2", "Twin B", email="HOME@example.org"),
        learner("3", "Younger B", email="b@example.org"),
        learner("4", "Twelfth Pupil", lis_person_sourcedid="12"),
        # Someone who has typed a former classmate's name and numbers into their own profile.
        learner("5", "Gone", lis_person_sourcedid="S9", ext_user_username=account_key(platform.url, "9")),
    )
    assert not Student.objects.filter(lti_members__role="student", attempts__isnull=False).exists()
    assert course().students.count() == 9
    assert "2 students share" in browser.get(page_of(rest="settings/")).text


def test_an_address_that_passes_to_another_person_takes_no_answers_with_it(platform):
    launch(platform)
    sync(platform, ONE)
    upload("One@example.org", "Pupil One")
    roster = ONE | {"email": "new@example.org"}, learner("2", "Pupil Two", email="One@example.org")
    sync(platform, *roster)
    upload("One@example.org", "Pupil One")
    upload("One@example.org", "Pupil Two", "q")
    sync(platform, *roster)
    held = Attempt.objects.order_by("problem__key").values_list("problem__key", "student__name")
    assert (list(held), len(students())) == ([("p", "Pupil One"), ("q", "Pupil Two")], 2)


def test_two_accounts_can_be_merged_by_hand_only_once_one_has_left(platform):
    launch(platform)
    sync(platform, ONE, learner("2"))
    old, new = course().students.order_by("key")
    with pytest.raises(Conflict, match="different accounts"):
        merge_students(old, new)
    sync(platform, learner("2"))
    merge_students(old, new)
    sync(platform, learner("2"))
    assert students() == [("Pupil One", True)]


def test_a_launchs_own_email_joins_nothing(platform):
    launch(platform)
    upload("one@example.org")
    launch(platform, subject="2", role="student", email="one@example.org")
    assert LtiMember.objects.get(subject="2").student.attempts.count() == 0


def test_erasure_outlasts_the_roster_and_leaves_nothing(platform):
    platform.members += [ONE]
    browser = launch(platform, subject="1", role="student")
    launch(platform, context="8")
    assert api.erase_student(course=course().key, student="S101") == 2
    sync(platform, ONE | {"email": "changed@example.org"})
    assert browser.get("/kt/").status_code == 403
    assert "erased" in launch(platform, subject="1", role="student").landed.text
    upload("changed@example.org")
    call_command("dumpdata", "kt_plugin", "auth.user", stdout=(out := io.StringIO()))
    assert not Student.objects.exists()
    assert not LtiMember.objects.filter(subject="1").exists()
    assert not [text for text in ("Pupil", "example.org", "pone", '"S101"', "PRIVATE") if text in out.getvalue()]


def test_someone_erased_before_lti_is_not_enrolled_by_it(platform):
    launch(platform)
    upload("one@example.org")
    api.erase_student(course=course().key, student="one@example.org")
    sync(platform, ONE)
    assert launch(platform, subject="1", role="student").landed.status_code == 403
    assert students() == []
