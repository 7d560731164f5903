"""The schema. `log`, `states`, `versions` and `status` bridge it to the engine. Only they load numpy."""

from kt_plugin.models.attempts import Attempt, Pending
from kt_plugin.models.carelessness import Decision, ErrorScore, Flag, FlagKind, Verdict
from kt_plugin.models.content import Curriculum, Problem, Skill
from kt_plugin.models.host import Listing
from kt_plugin.models.imports import (
    Change,
    Import,
    ImportKind,
    ImportLock,
    Overlap,
    StagedUpload,
    UploadPart,
    UploadStatus,
)
from kt_plugin.models.people import Course, Erasure, FormerKey, Student, StudentState
from kt_plugin.models.training import ModelVersion, RunOutcome, RunStatus, TrainingRun

__all__ = [
    "Attempt",
    "Change",
    "Course",
    "Curriculum",
    "Decision",
    "Erasure",
    "ErrorScore",
    "Flag",
    "FlagKind",
    "FormerKey",
    "Import",
    "ImportKind",
    "ImportLock",
    "Listing",
    "ModelVersion",
    "Overlap",
    "Pending",
    "Problem",
    "RunOutcome",
    "RunStatus",
    "Skill",
    "StagedUpload",
    "Student",
    "StudentState",
    "TrainingRun",
    "UploadPart",
    "UploadStatus",
    "Verdict",
]
