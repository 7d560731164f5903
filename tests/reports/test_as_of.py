"""Figures as of a date are those of the log cut at that date, under the same model."""

import csv
import io
from datetime import UTC, date, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command

from kt_plugin import api
from kt_plugin.models import Attempt, Course, Curriculum
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.changes import levels_of
from kt_plugin.reports.classroom import Classroom
from kt_plugin.reports.exports import EXPORTS
from kt_plugin.services.training import trainer
from tests.classes import START, answer, run, simulated_course
from tests.importing.files import load, plain
from tests.quizzes import TURN, load_term, term_rows

pytestmark = pytest.mark.usefixtures("live")


def exports(*at):
    return {kind: run("kt_export", kind, "--course", "c", *at) for kind in EXPORTS}


@pytest.mark.parametrize("trained", [False, True])
def test_every_export_equals_that_of_the_cut_log(trained):
    course = simulated_course(students=14, multi_skill_share=0.3)
    if trained:
        trainer.train(course.curriculum_id)
    times = list(Attempt.objects.order_by("timestamp").values_list("timestamp", flat=True))
    cut = times[len(times) // 2]
    student = course.students.order_by("pk").first()
    now, then, mastery = exports(), exports("--at", cut.isoformat()), api.mastery(course="c", student=student, at=cut)
    assert exports("--at", "2030-01-01")["mastery"] == now["mastery"]

    Attempt.objects.filter(timestamp__gt=cut).delete()
    assert mastery == api.mastery(course="c", student=student)
    # Predictions are for the time asked about.
    assert then == exports() | {"predictions": exports("--at", cut.isoformat())["predictions"]}
    assert all(then[kind] != now[kind] for kind in EXPORTS)


def test_a_date_means_the_end_of_that_day_in_the_sites_zone(settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for hour in (14, 15):
        answer("1", start=hour, timestamp=datetime(2026, 3, 2, hour, 59, tzinfo=UTC))
    days = [date(2026, 3, 1), date(2026, 3, 2), "2026-03-02", "2026-03-03", datetime(2026, 3, 2, 23, 59)]
    found = [api.mastery(course="c", student="s", at=day).get("add") for day in days]
    assert [each and each.attempts for each in found] == [None, 1, 1, 2, 1]


@pytest.mark.parametrize("given", ["", "Friday", "2026-02-30", "02/03/2026", "0001-01-01", 5])
def test_what_is_no_date_is_refused(given):
    answer("1")
    with pytest.raises(api.InvalidInput, match=r"^at "):
        api.mastery(course="c", student="s", at=given)


def test_answers_with_no_date_are_left_out_and_said_to_be():
    load(plain("s,p1,1", "s,p2,0"))
    with pytest.raises(CommandError, match="have no dates"):
        run("kt_export", "mastery", "--course", "c", "--at", "2026-03-02")
    answer("1")
    out, err = io.StringIO(), io.StringIO()
    call_command("kt_export", "attempts", course="c", at=str(START.date()), stdout=out, stderr=err)
    assert [row["problem"] for row in csv.DictReader(io.StringIO(out.getvalue()))] == ["add-0"]
    assert "left out: 2" in err.getvalue()


def test_since_is_for_changes_and_comes_before_at():
    answer("1")
    with pytest.raises(CommandError, match="only for changes"):
        run("kt_export", "skills", "--course", "c", "--since", "2026-03-02")
    with pytest.raises(CommandError, match="later than"):
        run("kt_export", "changes", "--course", "c", "--since", "2026-03-02", "--at", "2026-03-01")


def test_each_point_of_a_skills_timeline_is_the_class_proficiency_as_of_that_day():
    load_term()
    trainer.train(Curriculum.objects.get().pk)
    course = Course.objects.get()
    skill = course.curriculum.skills.get(key="ratio").pk
    levels = levels_of(Analyses(course), skill)
    assert [level.day for level in levels] == [TURN + timedelta(weeks=n) for n in range(-4, 4)]
    for level in levels[1::3]:
        room = Classroom(course, at=datetime.fromtimestamp(level.end - 1, UTC))
        assert level[-3:] == pytest.approx(room.levels[skill][:3], abs=2e-6)
    assert levels[-1].proficiency > levels[3].proficiency + 0.15
    assert levels[0].mean_score == pytest.approx(sum(row[4] for row in term_rows()[:240] if row[3] == "ratio") / 60)
