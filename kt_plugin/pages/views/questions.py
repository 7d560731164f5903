"""One problem and its quality, the quizzes, and one quiz."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from kt_plugin import access
from kt_plugin.engine.items import FEWEST_STUDENTS
from kt_plugin.formats.keys import split
from kt_plugin.models import Course, Problem, Skill, sql
from kt_plugin.pages import dates, listing, names
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    redirect_back,
    render,
    require_curriculum_change,
)
from kt_plugin.reports import problems, quizzes
from kt_plugin.reports.analyses import Analyses
from kt_plugin.reports.problems import Results
from kt_plugin.reports.questions import Quality, Questions, common_wrong_answers
from kt_plugin.services import edits
from kt_plugin.sources.files.quizzes import problems_by_quiz

WRONG_SHOWN, WRONG_IN_A_ROW = 10, 2
QUESTIONS_SHOWN = 200
ABSENT_SHOWN = 40


class Question(NamedTuple):
    problem: Problem
    name: str
    skills: list[Skill]
    results: Results
    quality: Quality
    wrong_answers: list[tuple[str, int]]
    may_set_aside: bool


def _questions(request: HttpRequest, course: Course, ids: Sequence[int], most_wrong: int) -> dict[str, Any]:
    at = dates.cutoff(request)
    rows, judged = problems.problem_rows(course, ids, at), Questions(Analyses(course, at))
    names.label_skills(course, (skill for row in rows for skill in row.skills))
    quality, wrong = judged.quality(ids), common_wrong_answers(course, ids, most_wrong, at)
    allowed = set(_may_set_aside(request, course).filter(pk__in=ids).values_list("pk", flat=True))
    questions = [
        Question(
            each, each.title or split(each.key)[-1], skills, results, quality[pk], wrong.get(pk, []), pk in allowed
        )
        for each, skills, results, _usual in rows
        for pk in [each.pk]
    ]
    return {"questions": questions, "analysed": judged.analysed, "fewest": FEWEST_STUDENTS}


def _may_set_aside(request: HttpRequest, course: Course) -> Any:
    return access.changeable_problems(request.user, course.curriculum_id)


def _quiz_of(course: Course, problem: int) -> tuple[str, list[int]]:
    """Its name and its problems' ids in order. Both are empty for a problem of no quiz."""
    found = ((name, keys) for name, keys in problems_by_quiz(course).items() if problem in keys)
    name, keys = next(found, ("", {}))
    return name, problems.by_key(keys)


@course_page
@can_hide_names
def problem(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    context = _questions(request, course, [pk], WRONG_SHOWN)
    if not context["questions"]:
        raise Http404
    context |= {"question": context["questions"][0], "quiz": _quiz_of(course, pk)[0], "refusal": access.SHARED_CONTENT}
    return render(request, "kt_plugin/problem.html", context)


@course_page
@can_hide_names
@form_of("problem", of_record=True)
def set_aside(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    record, aside = get_object_or_404(problems.problems_of(course), pk=pk), bool(request.POST.get("aside"))
    if not _may_set_aside(request, course).filter(pk=pk).exists():
        require_curriculum_change(request, course)
    with sql.writing():
        edits.edit(record, {"set_aside": aside})
    said = _("“%s” is set aside. Its answers are kept, but do not count.") if aside else _("“%s” counts again.")
    messages.success(request, said % record)
    return redirect_back(request, "problem", course.pk, pk)


def quiz_summaries(course: Course, asked: Any) -> list[quizzes.QuizSummary]:
    return quizzes.summaries({name: list(keys) for name, keys in problems_by_quiz(course).items()}, asked)


@course_page
@can_hide_names
def quiz_list(request: HttpRequest, course: Course) -> HttpResponse:
    found = Analyses(course, dates.cutoff(request))["changes"]
    page = listing.paged(request, quiz_summaries(course, found.arrays["asked"]))
    return render(request, "kt_plugin/quizzes.html", {"page": page, "analysed": found})


@course_page
@can_hide_names
def quiz(request: HttpRequest, course: Course, pk: int) -> HttpResponseBase:
    """A quiz is known by any of its problems."""
    (name, ids), at = _quiz_of(course, pk), dates.cutoff(request)
    if not ids:
        raise Http404
    counting = set(problems.problems_of(course).filter(pk__in=ids, set_aside=False).values_list("pk", flat=True))
    results = quizzes.by_student(course, sorted(counting), at)
    page = listing.paged(request, results, (len(results) or 1) if listing.wants_csv(request) else listing.PAGE_SIZE)
    active = course.students.filter(active=True)
    absent = sorted(set(active.values_list("pk", flat=True)) - dict(results).keys()) if results else []
    students = active.in_bulk([*dict(page.object_list), *absent[:ABSENT_SHOWN]])
    names.label_students(request, course, students.values())
    rows = [(students[student], theirs) for student, theirs in page if student in students]
    if listing.wants_csv(request):
        cells = ((each.key, each.name, theirs.answers, listing.rounded(theirs.mean_score)) for each, theirs in rows)
        header = ("student", "student_name", "answers", "mean_score")
        return listing.download(course, f"quiz-{min(ids)}", [header], cells, at=at)
    context = _questions(request, course, ids[:QUESTIONS_SHOWN], WRONG_IN_A_ROW)
    counted = [(each.skills, each.results) for each in context["questions"] if each.problem.pk in counting]
    context |= {
        "name": name,
        "size": len(ids),
        "set_aside": len(ids) - len(counting),
        "total": quizzes.total([theirs for _student, theirs in results]),
        "skills": quizzes.by_skill(counted),
        "page": page,
        "rows": rows,
        "absent": [students[student] for student in absent[:ABSENT_SHOWN] if student in students],
        "absent_count": len(absent),
        "has_wrong_answers": any(each.wrong_answers for each in context["questions"]),
    }
    return render(request, "kt_plugin/quiz.html", context)
