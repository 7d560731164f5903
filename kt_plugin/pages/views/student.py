"""One student: their skills, and the answers behind them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils import formats
from django.utils.html import format_html
from django.utils.translation import gettext as _

from kt_plugin.engine.marks import is_error
from kt_plugin.models import Attempt, Course, Skill
from kt_plugin.models.status import Status
from kt_plugin.pages import advice, charts, listing, names, wording
from kt_plugin.pages.one_student import OneStudent
from kt_plugin.pages.serving import can_hide_names, course_page, render
from kt_plugin.reports.carelessness import rates_by_student
from kt_plugin.reports.mastery import MasteryStep, history_of
from kt_plugin.reports.problems import TAGS
from kt_plugin.reports.recommendations import Adviser

SKILLS_SHOWN = 12
SUGGESTED, SUGGESTED_FOR_HELP = 4, 2
LATEST_SHOWN = 8
# A chart's width and height, and the answers that it has room for.
SMALL = (260, 112, 24)
# The style sheet shows the one that suits the screen.
LARGE = {"wide": (1000, 220, 120), "medium": (600, 200, 60), "narrow": (300, 180, 30)}


def _histories(shown: OneStudent, skills: list[Skill]) -> dict[int, list[MasteryStep]]:
    by_skill = defaultdict(list)
    for step in history_of(shown.record, [skill.pk for skill in skills], shown.at):
        by_skill[step.skill].append(step)
    return by_skill


def _shape(score: float) -> str:
    return "right" if score == 1 else "wrong" if is_error(score) else "partial"


def _trail(student: OneStudent, history: list[MasteryStep], size: tuple[int, int, int]) -> str:
    width, height, room = size
    if not (shown := history[-room:]):
        return ""

    def caption(step: MasteryStep, number: int) -> str:
        return formats.date_format(step.timestamp) if step.timestamp else _("Answer %d") % number

    shapes = ["flagged" if step.attempt in student.flagged else _shape(step.score) for step in shown]
    first, last = caption(shown[0], len(history) - len(shown) + 1), caption(shown[-1], len(history))
    chart = charts.proficiency_trail(
        shown, shapes, student.goal, (first, "" if last == first else last), (width, height)
    )
    part = _("The last %(shown)d of %(all)d answers") % {"shown": len(shown), "all": len(history)}
    return format_html('{}<div class="kt-hint">{}</div>', chart, part) if len(shown) < len(history) else chart


def _newest_first(shown: OneStudent) -> QuerySet[Attempt]:
    attempts = shown.record.attempts.select_related("problem", "flag", "verdict")
    attempts = attempts.filter(timestamp__lte=shown.at) if shown.at else attempts
    return attempts.order_by(F("timestamp").desc(nulls_last=True), "-pk")


def _answer_table(attempts: Iterable[Attempt], steps: dict[int, MasteryStep] | None = None) -> dict[str, Any]:
    rows = [(attempt, _shape(attempt.mark), (steps or {}).get(attempt.pk)) for attempt in attempts]
    return {
        "answers": rows,
        "has_estimates": bool(steps),
        "has_times": any(attempt.timestamp for attempt, *_rest in rows),
        "has_durations": any((attempt.duration or 0) > 0 for attempt, *_rest in rows),
    }


def _advice(student: OneStudent, shown: list[Skill]) -> dict[str, Any]:
    """What to set next, and under each skill shown that needs help."""
    adviser = Adviser(student.course, student.record)
    labels: dict[str | None, str] = {skill.key: str(skill) for skill in student.skills.values()}
    by_key = {skill.key: standing for skill, standing in student.standings}
    in_need = [skill.pk for skill in shown if skill.pk in adviser.learner.in_need]
    suggestions, helps = adviser.next_and_help(SUGGESTED, in_need, SUGGESTED_FOR_HELP)
    changes = [abs(part.change) for each in suggestions for part in each.prediction.explanation.contributions]
    return {
        "due": set(adviser.learner.due()),
        "helps": {
            pk: {
                "problems": [(each, each.needed_for and labels.get(each.skill)) for each in found],
                "why_nothing": "" if found else advice.why_nothing(adviser, pk),
            }
            for pk, found in helps.items()
        },
        "suggestions": [
            (
                each,
                advice.reason(each, labels),
                labels.get(each.skill, each.skill_title),
                by_key.get(each.skill),
                wording.in_whole_points(each.prediction.explanation, each.prediction.probability),
            )
            for each in suggestions
        ],
        "why_nothing": "" if suggestions else advice.why_nothing(adviser),
        "widest": max([0.1, *changes]),
    }


@course_page
@can_hide_names
def student(request: HttpRequest, course: Course, pk: int) -> HttpResponseBase:
    shown = OneStudent(request, course, pk)
    standings = shown.standings
    if listing.wants_csv(request):
        header = ("skill", "skill_title", *listing.STANDING_COLUMNS, "last_answer")
        cells = (
            (skill.key, skill.title or skill.key, *listing.standing_cells(s), s.last_answer) for skill, s in standings
        )
        return listing.download(course, f"student-{pk}", [header], cells, at=shown.at)
    page = listing.paged(request, standings, SKILLS_SHOWN)
    skills = [skill for skill, _standing in page]
    histories, provisional = _histories(shown, skills), {row.skill for row in shown.mastery if row.provisional}
    # What to set next is today's work.
    advised = {} if shown.at else _advice(shown, skills)
    helps = advised.pop("helps", {})
    context = {
        "student": shown.record,
        "page": page,
        "has_partial_credit": any(standing.has_partial_credit for _skill, standing in standings),
        "cards": [
            (skill, standing, skill.key in provisional, _trail(shown, histories[skill.pk], SMALL), helps.get(skill.pk))
            for skill, standing in page
        ],
        "tally": shown.tally(),
        **advised,
        "rate": rates_by_student(course, shown.at).get(pk),
        **_answer_table(_newest_first(shown)[:LATEST_SHOWN]),
    }
    return render(request, "kt_plugin/student.html", context)


@course_page
@can_hide_names
def answers(request: HttpRequest, course: Course, pk: int) -> HttpResponseBase:
    shown, context = OneStudent(request, course, pk), dict[str, Any]()
    attempts, steps = _newest_first(shown), {}
    if skill_id := listing.given_id(request, "skill"):
        if not (skill := shown.skills.get(skill_id)):
            raise Http404
        attempts = attempts.filter(problem__in=TAGS.filter(skill=skill).values("problem"))
        history, standing = history_of(shown.record, [skill_id], shown.at), dict(shown.standings).get(skill)
        # A low figure that rests on an answer or two would read as weakness.
        if standing and standing.status != Status.TOO_EARLY:
            steps = {step.attempt: step for step in history}
        context = {
            "skill": skill,
            "standing": standing,
            "trails": {name: _trail(shown, history, size) for name, size in LARGE.items()},
        }
    if listing.wants_csv(request):
        rows = _answer_rows(attempts, names.are_hidden(request))
        return listing.download(course, f"student-{pk}-answers", rows, at=shown.at)
    page = listing.paged(request, attempts)
    context |= {"student": shown.record, "page": page, **_answer_table(page, steps)}
    return render(request, "kt_plugin/answers.html", context)


def _answer_rows(attempts: QuerySet[Attempt], hidden: bool) -> Iterator[tuple[Any, ...]]:
    yield "timestamp", "problem", "score", "retry", "duration", "flag", "verdict", "response"
    for each in attempts.iterator():
        flag, verdict = getattr(each, "flag", None), getattr(each, "verdict", None)
        review = (flag and flag.kind, verdict and verdict.decision)
        response = None if hidden else each.response
        yield each.timestamp, str(each.problem), each.mark, int(each.retry), each.duration, *review, response
