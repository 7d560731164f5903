"""The weekly email, from the Settings page to the outbox."""

import re
import time
from datetime import UTC, datetime, timedelta
from smtplib import SMTPException

import pytest
from django.core import mail
from django.core.mail.backends.locmem import EmailBackend
from django.core.management import CommandError
from django.utils import timezone

from kt_plugin import api, mailing, nightly, tasks
from kt_plugin.models import Course, Curriculum, Problem, Student, TrainingRun, WeeklyEmail
from kt_plugin.services import subscriptions, workers
from kt_plugin.services.courses import create_course
from kt_plugin.services.training import trainer
from tests.classes import answer, run
from tests.importing.files import load, sheet

MONDAY = datetime(2026, 3, 9, 2, 30, tzinfo=UTC)
SWITCH = "settings/email/"


@pytest.fixture
def on_day(monkeypatch):
    """Sets the mail's calendar to so many days after a Monday's night. It starts on the Wednesday before."""

    def on_day(days, hours=0):
        monkeypatch.setattr(subscriptions, "site_time", lambda: MONDAY + timedelta(days=days, hours=hours))

    on_day(-5)
    return on_day


@pytest.fixture
def reader(teacher, on_day):
    """A teacher who turned it on last week."""
    teacher.user.email = "teacher@example.org"
    teacher.user.save()
    teacher.posts(SWITCH, on="1")
    on_day(0)
    return teacher


@pytest.fixture
def colleague(reader, make_user, on_day):
    user = make_user("colleague", email="colleague@example.org")
    reader.course.instructors.add(user)
    on_day(-5)
    subscriptions.turn_on(user, reader.course, "https://school.example/kt/courses/")
    on_day(0)
    return user


def test_it_is_off_until_each_teacher_turns_it_on(teacher, make_user, on_day, mailoutbox):
    teacher.course.instructors.add(make_user("colleague", email="colleague@example.org"))
    assert "Turn on the weekly email" not in teacher.reads("settings/")
    assert "no email address" in teacher.posts(SWITCH, on="1")
    teacher.client.force_login(make_user("root", is_superuser=True, email="root@example.org"))
    assert "Only the course's instructors" in teacher.posts(SWITCH, on="1")
    on_day(0)
    nightly.nightly()
    assert (mailoutbox, WeeklyEmail.objects.count()) == ([], 0)


def test_one_mail_covers_the_chosen_courses_with_counts_and_links_and_no_names(reader, mailoutbox):
    chosen, _other = (create_course(key, title=key.title(), instructor=reader.user) for key in ("r&d <b>", "unchosen"))
    reader.posts(f"/kt/courses/{chosen.pk}/{SWITCH}", on="1")
    answer("0000", student="zoe-key", student_name="Zoe Secret", timestamp=timezone.now() - timedelta(days=1))
    answer("1111", student="yan-key", timestamp=timezone.now() - timedelta(days=20))
    Student.objects.create(course=reader.course, key="xia-key")
    Problem.objects.create(curriculum=reader.course.curriculum, key="Resit for Zoe")
    assert mailing.send_weekly_emails() == 1
    (mail,) = mailoutbox
    assert (mail.to, mail.subject) == (["teacher@example.org"], "Your classes, for the week of March 9")
    assert re.findall(r"^  (.+): (\d+)$", mail.body, re.M) == [
        ("Answers dated in the last 7 days", "4"),
        ("Skills to re-teach", "1"),
        ("Students who need help", "1"),
        ("Students who have gone quiet", "1"),
        ("Students who have not started", "1"),
        ("Problems with no skill", "1"),
        ("Answers dated in the last 7 days", "0"),
    ]
    assert "R&D <B>" in mail.body
    assert not re.search("zoe|secret|-key|unchosen", mail.message().as_string(), re.I)
    *pages, settings = re.findall(r"http://testserver(/\S+)", mail.body)
    assert len(pages) == 8
    assert all(reader.html(page) for page in pages)
    assert "Turn off the weekly email" in mail.body
    assert "Turn off the weekly email" in reader.reads(settings)


def test_a_quizs_name_and_a_course_called_after_a_student_stay_out(reader, mailoutbox):
    load(sheet(ann="10"), quiz="Resit for Zoe Lee")
    Student.objects.create(course=reader.course, key="7", name="Zoe Lee")
    for title in ("Tutoring: ZOE  lee", "Year 7 planning"):
        Course.objects.update(title=title)
        WeeklyEmail.objects.update(week="2026-01-05")
        mailing.send_weekly_emails()
    assert [mail.body.splitlines()[0] for mail in mailoutbox] == [f"Course {reader.course.pk}", "Year 7 planning"]
    assert not any("zoe" in mail.body.lower() for mail in mailoutbox)


def test_links_keep_the_scheme_and_mount_where_it_was_turned_on(reader, mailoutbox):
    reader.user.is_staff = True
    reader.user.save()
    page = f"/admin/kt_plugin/course/{reader.course.pk}/"
    reader.client.post(page + SWITCH, {"on": "1"}, secure=True)
    mailing.send_weekly_emails()
    assert f"https://testserver{page}\n" in mailoutbox[0].body


def test_it_comes_once_a_week_from_sunday_noon_and_a_missed_night_is_caught_up(reader, on_day):
    def sent(days, hours=0):
        on_day(days, hours)
        return mailing.send_weekly_emails()

    assert [sent(-4), sent(-1), sent(-1, 20), sent(0), sent(1), sent(6)] == [0, 0, 1, 0, 0, 0]
    assert [sent(9), sent(10), sent(35), sent(36)] == [1, 0, 1, 0]


def test_turning_it_off_stops_it_and_turning_it_on_again_repeats_nothing(reader, on_day):
    on_day(-1, 20)
    assert mailing.send_weekly_emails() == 1
    reader.posts(SWITCH, on="0")
    reader.posts(SWITCH, on="1")
    assert mailing.send_weekly_emails() == 0
    assert "no weekly email" in reader.posts(SWITCH, on="0")
    on_day(9)
    assert mailing.send_weekly_emails() == 0
    reader.posts(SWITCH, on="1")
    assert mailing.send_weekly_emails() == 0
    on_day(14)
    assert mailing.send_weekly_emails() == 1


def test_a_second_run_that_overtakes_the_first_sends_nothing_twice(colleague, monkeypatch, mailoutbox):
    send = EmailBackend.send_messages

    def overtaken(backend, messages):
        monkeypatch.setattr(EmailBackend, "send_messages", send)
        mailing.send_weekly_emails()
        return send(backend, messages)

    monkeypatch.setattr(EmailBackend, "send_messages", overtaken)
    mailing.send_weekly_emails()
    assert sorted(mail.to for mail in mailoutbox) == [["colleague@example.org"], ["teacher@example.org"]]


@pytest.mark.parametrize("change", ["left", "inactive", "no address", "bad address", "archived", "deleted"])
def test_nothing_goes_where_it_no_longer_belongs(reader, mailoutbox, change):
    user = type(reader.user).objects.filter(pk=reader.user.pk)
    user.update(is_superuser=True)
    {
        "left": lambda: api.remove_instructor(course="c", user=reader.user),
        "inactive": lambda: user.update(is_active=False),
        "no address": lambda: user.update(email=""),
        "bad address": lambda: user.update(email="a@example.org\nBcc: b@example.org"),
        "archived": lambda: api.archive_course(course="c"),
        "deleted": reader.user.delete,
    }[change]()
    nightly.nightly()
    assert mailoutbox == []


@pytest.mark.parametrize("step", ["open", "send_messages", "close"])
def test_a_failure_spares_the_others_and_neither_loses_nor_repeats_the_week(colleague, monkeypatch, mailoutbox, step):
    def fail_once(*arguments):
        monkeypatch.setattr(EmailBackend, step, working)
        raise SMTPException

    working = getattr(EmailBackend, step)
    monkeypatch.setattr(EmailBackend, step, fail_once)
    nightly.nightly()
    assert len(mailoutbox) == (2 if step == "close" else 1)
    nightly.nightly()
    assert sorted(mail.to for mail in mailoutbox) == [["colleague@example.org"], ["teacher@example.org"]]


def test_a_silent_mail_server_is_given_up_on_for_the_night(colleague, monkeypatch):
    tries = []

    def time_out(backend):
        tries.append(backend)
        raise TimeoutError

    with monkeypatch.context() as broken:
        broken.setattr(EmailBackend, "open", time_out)
        broken.setattr(mailing, "MOST_TIME_LOST", 0)
        assert (mailing.send_weekly_emails(), len(tries)) == (0, 1)
    assert mailing.send_weekly_emails() == 2


def test_cron_sends_it_after_training_even_if_that_fails(reader, monkeypatch, mailoutbox):
    def fail(*arguments, **more):
        assert mailoutbox == []
        raise RuntimeError

    run("kt_train", "--curriculum", "c")
    answer("1")
    monkeypatch.setattr(trainer, "train", fail)
    with pytest.raises(CommandError, match="Not trained"):
        run("kt_train")
    assert len(mailoutbox) == 1


@pytest.mark.parametrize("ending", ["trained", "failed", "never"])
def test_on_workers_it_waits_for_the_nights_training(reader, monkeypatch, mailoutbox, ending):
    answer("1")
    queued = {}
    monkeypatch.setattr(workers, "send", lambda job, *given: queued.setdefault(workers.task_name(job), given))
    tasks.nightly()
    assert list(queued)[-2:] == [tasks.train.name, tasks.send_weekly_emails.name]
    (began,) = queued[tasks.send_weekly_emails.name]
    with pytest.raises(mailing.StillTraining):
        tasks.send_weekly_emails(began)
    assert mailoutbox == []
    if ending == "trained":
        Curriculum.objects.update(checked_at=timezone.now())
    elif ending == "failed":
        TrainingRun.objects.create(curriculum=reader.course.curriculum, status="failed", finished_at=timezone.now())
    else:
        began = time.time() - mailing.LONGEST_WAIT
    tasks.send_weekly_emails(began)
    assert len(mailoutbox) == 1


@pytest.mark.parametrize("use_tz", [True, False])
def test_the_calendar_is_the_sites_own(teacher, settings, mailoutbox, use_tz):
    settings.USE_TZ, settings.TIME_ZONE = use_tz, "Pacific/Auckland"
    assert subscriptions.site_time().utcoffset() >= timedelta(hours=12)
    assert abs(subscriptions.site_time().timestamp() - time.time()) < 5
    teacher.user.email = "teacher@example.org"
    teacher.user.save(update_fields=["email"])
    teacher.posts(SWITCH, on="1")
    WeeklyEmail.objects.update(week="2026-01-05")
    began = time.time()
    trainer.check_for_work(teacher.course.curriculum)
    assert mailing.send_weekly_emails(began) == 1


@pytest.mark.skipif(not hasattr(mail, "mailers"), reason="this Django has no MAILERS")
def test_a_site_that_sets_mailers_gets_its_mail(teacher, settings):
    settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
    teacher.user.email = "teacher@example.org"
    teacher.user.save()
    teacher.posts(SWITCH, on="1")
    WeeklyEmail.objects.update(week="2026-01-05")
    assert (mailing.send_weekly_emails(), len(mail.outbox)) == (1, 1)
