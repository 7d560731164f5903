from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from kt_plugin import access
from tutor_site.practice.forms import AnswerForm
from tutor_site.practice.models import Answer, Section

# A question that was left open for longer is asked afresh, or else untimed: a break is not thinking.
LONGEST_THINK = timedelta(minutes=15)


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "practice/home.html", {"teaches": access.may_use_pages(request.user)})


@login_required
@never_cache
@require_safe
def practise(request: Any) -> HttpResponse:
    section = request.user.sections.order_by("pk").first()
    if section is None:
        return render(request, "practice/not_enrolled.html")
    return _page(request, section, _open_question(section, request.user), AnswerForm())


@login_required
def answer(request: Any, pk: int) -> HttpResponse:
    if request.method != "POST":
        messages.info(request, "You had been signed out, so that answer was not counted. Please give it again.")
        return redirect("practice")
    form = AnswerForm(request.POST)
    valid = form.is_valid()
    with transaction.atomic():
        asked = get_object_or_404(Answer.objects.select_for_update(), pk=pk, user=request.user)
        if asked.correct is not None:
            result = "right" if asked.correct else f"wrong: the answer is {asked.question.solution}"
            messages.info(request, f"Only your first answer to “{asked.question}” counts. It was {result}.")
            return redirect("practice")
        if valid:
            asked.answered_at = timezone.now()
            took = asked.answered_at - asked.shown_at
            asked.took = took if took <= LONGEST_THINK else None
            asked.correct = form.solves(asked.question)
            asked.save()
            if asked.correct:
                messages.success(request, "Right.")
            else:
                messages.error(request, f"Not quite. {asked.question} The answer is {asked.question.solution}.")
    return redirect("practice") if valid else _page(request, asked.section, asked, form)


def _open_question(section: Section, user: Any) -> Answer | None:
    from kt_plugin import api  # Loads numpy, which the site's other pages and commands can do without.

    unanswered = section.answers.filter(user=user, correct=None)
    if asked := unanswered.filter(shown_at__gt=timezone.now() - LONGEST_THINK).first():
        return asked
    questions = {question.key: question for question in section.unit.questions.all()}
    for suggestion in api.recommend(course=section.key, student=user):
        if suggestion.problem in questions:
            return Answer.objects.create(section=section, user=user, question=questions[suggestion.problem])
    return None


def _page(request: Any, section: Section, asked: Answer | None, form: AnswerForm) -> HttpResponse:
    return render(request, "practice/practice.html", {"section": section, "asked": asked, "form": form})
