"""The schema. `log`, `states`, `versions` and `status` bridge it to the engine. Only they load numpy."""

from kt_plugin.models.analyses import Analysis
from kt_plugin.models.attempts import Alias, Attempt, Pending, WaitingAnswer
from kt_plugin.models.carelessness import Decision, ErrorScore, Flag, FlagKind, Verdict
from kt_plugin.models.content import Curriculum, Problem, Skill, Unit
from kt_plugin.models.emails import WeeklyEmail
from kt_plugin.models.host import HostFact, Listing
from kt_plugin.models.imports import (
    Change,
    Import,
    ImportKind,
    Overlap,
    StagedUpload,
    UploadPart,
    UploadStatus,
    Withdrawal,
)
from kt_plugin.models.locks import CurriculumLock
from kt_plugin.models.lti import LtiCourse, LtiMember, LtiNonce, LtiPlatform
from kt_plugin.models.outside import OutsideCourse
from kt_plugin.models.people import Course, Erasure, ErasureKey, FormerKey, Student, StudentState
from kt_plugin.models.submissions import Submission
from kt_plugin.models.training import ModelVersion, RunOutcome, RunStatus, TrainingRun
from kt_plugin.models.xapi import XapiCount, XapiKey, XapiQuiz, XapiVoid

__all__ = [
    "Alias",
    "Analysis",
    "Attempt",
    "Change",
    "Course",
    "Curriculum",
    "CurriculumLock",
    "Decision",
    "Erasure",
    "ErasureKey",
    "ErrorScore",
    "Flag",
    "FlagKind",
    "FormerKey",
    "HostFact",
    "Import",
    "ImportKind",
    "Listing",
    "LtiCourse",
    "LtiMember",
    "LtiNonce",
    "LtiPlatform",
    "ModelVersion",
    "OutsideCourse",
    "Overlap",
    "Pending",
    "Problem",
    "RunOutcome",
    "RunStatus",
    "Skill",
    "StagedUpload",
    "Student",
    "StudentState",
    "Submission",
    "TrainingRun",
    "Unit",
    "UploadPart",
    "UploadStatus",
    "Verdict",
    "WaitingAnswer",
    "WeeklyEmail",
    "Withdrawal",
    "XapiCount",
    "XapiKey",
    "XapiQuiz",
    "XapiVoid",
]
