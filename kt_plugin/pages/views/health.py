"""Model health: training runs, accuracy and versions."""

import logging
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kt_plugin import access
from kt_plugin.errors import KTError
from kt_plugin.models import Course, RunOutcome, RunStatus, TrainingRun, sql
from kt_plugin.pages import charts, listing
from kt_plugin.pages.serving import (
    can_hide_names,
    course_page,
    form_of,
    redirect_to,
    render,
    require_curriculum_change,
)
from kt_plugin.reports.health import is_overdue, live_accuracy
from kt_plugin.reports.mastery import lacks_proficiency
from kt_plugin.services.training import trainer, versions

logger = logging.getLogger("kt_plugin")

MODELS = {
    "blend": gettext_lazy("Blend (the one that pages show)"),
    "eikt": "EIKT",
    "bkt": "BKT",
    "pfa": "PFA",
    "skill_average": gettext_lazy("Each skill's plain average"),
}
MEASURES = ("auc", "rmse", "log_loss", "ece")
STATUS_MEASURES = {
    "proficiency": gettext_lazy("Proficiency (the one that pages show)"),
    "share_right": gettext_lazy("A plain average of marks"),
    "mastery": gettext_lazy("BKT's mastery"),
}
RUNS_SHOWN = 10
# With fewer live answers, a score is mostly luck.
ENOUGH_LIVE = 30


def _auc(scores: dict[str, Any]) -> float | None:
    return scores.get("models", {}).get("blend", {}).get("auc")


def _run_row(run: TrainingRun, sees_all: bool) -> dict[str, Any]:
    """Counts, and text that may hold them, would tell of other people's courses."""
    return {
        "started": run.started_at,
        "seconds": run.finished_at and round((run.finished_at - run.started_at).total_seconds(), 1),
        "status": str(run.get_status_display()),
        "outcome": str(run.get_outcome_display()),
        "reason": run.reason if sees_all or run.outcome != RunOutcome.PROVISIONAL else "",
        "error": run.error if sees_all else "",
        "attempts": run.attempts if sees_all and run.attempts else None,
        "students": run.students if sees_all and run.students else None,
        "auc": _auc(run.scores),
    }


@course_page
@can_hide_names
def health(request: HttpRequest, course: Course) -> HttpResponseBase:
    curriculum = course.curriculum
    sees_all = access.sees_whole_curriculum(request.user, curriculum)
    stored = list(curriculum.versions.order_by("-number"))
    active = next((version for version in stored if version.pk == curriculum.active_version_id), None)
    scores = active.scores if active else {}
    compared = [
        (str(label), scores["models"][name]) for name, label in MODELS.items() if name in scores.get("models", ())
    ]
    statuses = scores["statuses"] if scores.get("status_cells") else {}
    foresight = [(str(label), statuses[name]) for name, label in STATUS_MEASURES.items() if name in statuses]
    runs = curriculum.runs.order_by("-pk")
    if listing.wants_csv(request):
        tables = {
            "runs": (_run_row(run, sees_all) for run in runs),
            "models": ({"model": label, **figures} for label, figures in compared),
            "statuses": ({"measure": label, **figures} for label, figures in foresight),
            "versions": ({"version": v.number, "trained": v.created_at, "auc": _auc(v.scores)} for v in stored),
        }
        name = listing.chosen(request, "csv", tables)
        rows = list(tables[name])
        return listing.download(course, name, map(list, rows[:1]), (list(row.values()) for row in rows))
    page, live, last = listing.paged(request, runs, RUNS_SHOWN), live_accuracy([course]), runs.first()
    context = {
        "active": active,
        "active_auc": _auc(scores),
        "versions": [(version, _auc(version.scores)) for version in stored],
        "compared": [(label, [figures[name] for name in MEASURES]) for label, figures in compared],
        "foresight": foresight,
        "lacks_proficiency": lacks_proficiency(curriculum.active_version_id),
        "held_out_plot": scores.get("calibration") and charts.calibration(scores["calibration"]),
        "live": live,
        "live_plot": live["attempts"] >= ENOUGH_LIVE and charts.calibration(live["calibration"]),
        "last": last and _run_row(last, sees_all) | {"unfinished": last.status != RunStatus.DONE},
        "under_way": last and last.status in TrainingRun.UNDER_WAY,
        "page": page,
        "runs": [_run_row(run, sees_all) for run in page],
        "has_answers": course.attempts.exists(),
        "overdue": is_overdue(curriculum),
        "sees_all": sees_all,
        "may_change": access.may_change_curriculum(request.user, curriculum),
    }
    return render(request, "kt_plugin/health.html", context)


def _request_training(request: HttpRequest, course: Course) -> None:
    try:
        trainer.request_training(course.curriculum)
    except KTError as refusal:
        messages.error(request, str(refusal))
    except Exception:
        logger.exception("Training curriculum %s failed.", course.curriculum_id)
        messages.error(request, _("Training failed. The model that was in use still is."))
    else:
        messages.success(request, _("Training was requested. The runs below show how it went."))


@course_page
@can_hide_names
@form_of("health")
def retrain(request: HttpRequest, course: Course) -> HttpResponse:
    require_curriculum_change(request, course)
    versions.count_request(course.curriculum_id)
    # Under ATOMIC_REQUESTS, a run inside the request's transaction would hold every student's lock until it ended.
    sql.after_commit(_request_training, request, course)
    return redirect_to(request, "health", course.pk)


@course_page
@can_hide_names
@form_of("health")
def roll_back(request: HttpRequest, course: Course, pk: int) -> HttpResponse:
    version = get_object_or_404(course.curriculum.versions, pk=pk)
    require_curriculum_change(request, course)
    versions.count_request(course.curriculum_id)
    versions.roll_back(version)
    messages.success(request, _("%s is in use, and pinned so that training does not replace it.") % version)
    return redirect_to(request, "health", course.pk)


@course_page
@can_hide_names
@form_of("health")
def pin(request: HttpRequest, course: Course) -> HttpResponse:
    require_curriculum_change(request, course)
    pinned = request.POST.get("pinned") == "1"
    versions.set_pinned(course.curriculum_id, pinned)
    messages.success(request, _("The version is pinned.") if pinned else _("Training may replace the version again."))
    return redirect_to(request, "health", course.pk)
