"""Model versions and training runs."""

from typing import Any

from django.db.models import Exists, Max, OuterRef, QuerySet
from rest_framework.request import Request
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DictField, FloatField, IntegerField

from kt_plugin import access
from kt_plugin.models import Curriculum, ModelVersion, RunOutcome, RunStatus, TrainingRun
from kt_plugin.models.versions import load_model_or_defaults
from kt_plugin.rest import scope
from kt_plugin.rest.inputs import Choice, Input, Key, Switch
from kt_plugin.rest.operations import operation
from kt_plugin.rest.paging import Ordered, page_of, rows_page
from kt_plugin.rest.shapes import Shape, Time, code_field
from kt_plugin.services.training import trainer, versions

Row = dict[str, Any]
WITHHELD = "Null if courses that you do not teach share the curriculum."


class TrainingFilters(Ordered):
    course = Key("Those of this course's curriculum.")
    curriculum = Key()


class RunFilters(TrainingFilters):
    status = Choice(RunStatus.values)


class Retrain(Input):
    course = Key("Its whole curriculum is retrained.", required=True)


class RollBack(Input):
    pin = Switch("Keep training from replacing it.", default=True)


class Accuracy(Shape):
    auc = FloatField(allow_null=True)
    rmse = FloatField(allow_null=True)
    log_loss = FloatField(allow_null=True)
    ece = FloatField(allow_null=True)


class Foresight(Shape):
    auc = FloatField(allow_null=True, help_text="On later answers to the skill.")
    rmse = FloatField(allow_null=True)
    mastered = FloatField(allow_null=True, help_text="The share of students' skills that it calls mastered.")
    mastered_later_mark = FloatField(allow_null=True, help_text="Their mean mark on later answers.")
    strugglers_mastered = FloatField(allow_null=True, help_text="The share of later strugglers that it calls mastered.")


class Trained(Shape):
    id = IntegerField()
    curriculum = code_field()
    scores = DictField(child=Accuracy(), help_text="On held-out students, by the name of the model.")
    statuses = DictField(child=Foresight(), help_text="How well each measure foretold those students' later work.")
    attempts = IntegerField(allow_null=True, help_text=WITHHELD)
    students = IntegerField(allow_null=True, help_text=WITHHELD)


class Model(Trained):
    number = IntegerField()
    created_at = Time()
    active = BooleanField()
    provisional = BooleanField(help_text="There was too little data to test it.")


class ModelDetail(Model):
    bkfc = DictField(child=FloatField(), help_text="BKFC's fitted coefficients, by feature.")


class Run(Trained):
    status = ChoiceField(RunStatus.values)
    outcome = ChoiceField([*RunOutcome.values, ""])
    reason = CharField(allow_null=True, help_text="Null if it would count students of other people's courses.")
    error = CharField(allow_null=True, help_text=WITHHELD)
    started_at = Time()
    finished_at = Time(allow_null=True)
    model = IntegerField(source="version", allow_null=True, help_text="The id of the version that it made.")


class Started(Shape):
    run = Run(allow_null=True, help_text="Null while it waits for a worker. Watch `runs/`.")


def _records(model: Any, user: Any, query: Row) -> QuerySet[Any]:
    others = access.other_peoples_courses(user).filter(curriculum=OuterRef("curriculum"))
    records = scope.in_curriculum(model, user, query).annotate(shared=Exists(others))
    if model is ModelVersion:
        records = records.annotate(active=Exists(Curriculum.objects.filter(active_version=OuterRef("pk"))))
    return scope.filtered(records, query, curriculum="code", status="status")


def _for_viewer(row: Row) -> Row:
    """Counts and error messages come from every course of the curriculum, and so may not be the viewer's."""
    withheld = ["attempts", "students", "error", *(["reason"] if row.get("outcome") == RunOutcome.PROVISIONAL else [])]
    scores = {"scores": row["scores"].get("models", {}), "statuses": row["scores"].get("statuses", {})}
    return row | scores | dict.fromkeys(withheld if row["shared"] else ())


def _columns(shape: type[Shape]) -> list[str]:
    return ["shared", *(name for name in shape.columns() if name != "statuses")]


def _page(request: Request, model: Any, shape: type[Shape], query: Row) -> Row:
    found = rows_page(request, _records(model, request.user, query), query, *_columns(shape))
    return found | {"results": list(map(_for_viewer, found["results"]))}


def _one(user: Any, model: Any, shape: type[Shape], id: object) -> Row:
    return _for_viewer(scope.by_id(_records(model, user, {}).values(*_columns(shape)), str(id)))


@operation(page_of(Model), query=TrainingFilters)
def list_models(request: Request, query: Row) -> Row:
    """The stored model versions of your courses' curricula."""
    return _page(request, ModelVersion, Model, query)


@operation(ModelDetail)
def read_model(request: Request, id: str) -> Row:
    """One model version."""
    row = _one(request.user, ModelVersion, Model, id)
    return row | {"bkfc": load_model_or_defaults(row["id"]).detectors.coefficients()}


@operation(Model, body=RollBack)
def roll_back(request: Request, id: str, body: Row) -> Row:
    """Make this version the active one, and replay the curriculum's students under it."""
    version = scope.by_id(access.visible(ModelVersion, request.user), id)
    scope.require_change(request.user, version.curriculum_id)
    versions.count_request(version.curriculum_id)
    versions.roll_back(version, pin=body["pin"])
    return _one(request.user, ModelVersion, Model, id)


@operation(Started, body=Retrain, statuses=(202,))
def retrain(request: Request, body: Row) -> Row:
    """Retrain now, on a worker. On a site with no worker, the response waits for the run."""
    curriculum = scope.taught_course(request.user, body["course"]).curriculum
    scope.require_change(request.user, curriculum.pk)
    versions.count_request(curriculum.pk)
    before = curriculum.runs.aggregate(last=Max("pk"))["last"] or 0
    trainer.request_training(curriculum)
    run = curriculum.runs.filter(pk__gt=before).first()
    return {"run": run and _one(request.user, TrainingRun, Run, run.pk)}


@operation(page_of(Run), query=RunFilters)
def list_runs(request: Request, query: Row) -> Row:
    """The training runs of your courses' curricula."""
    return _page(request, TrainingRun, Run, query)


@operation(Run)
def read_run(request: Request, id: str) -> Row:
    """One training run."""
    return _one(request.user, TrainingRun, Run, id)
