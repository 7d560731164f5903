"""The Python API for hosts. `__all__` is the promise, and docs/python-api.md the manual.

A `course`, `problem`, `skill` or `curriculum` is a key or a record. A `student` is a key, a record or a user.
These functions check no permissions: the host decides who may call them.
"""

from kt_plugin.api.attempts import record_attempt, record_attempts, regrade
from kt_plugin.api.courses import (
    add_instructor,
    archive_course,
    create_course,
    move_course,
    remove_instructor,
    set_criterion,
    suggest_skills,
    tag_problem,
)
from kt_plugin.api.files import import_file, import_qmatrix, import_roster, import_skill_map, undo_import
from kt_plugin.api.people import erase_student, link_student, merge_students, move_student, set_active
from kt_plugin.api.progress import mastery, predict, predict_many, recommend
from kt_plugin.errors import Conflict, InvalidInput, KTError, NotFound
from kt_plugin.reports.mastery import Mastery
from kt_plugin.reports.predictions import Prediction, PredictionTable
from kt_plugin.reports.recommendations import Recommendation
from kt_plugin.reports.suggestions import Suggestion
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.skill_map import MapOutcome

__all__ = [
    "Conflict",
    "InvalidInput",
    "KTError",
    "MapOutcome",
    "Mastery",
    "NotFound",
    "Outcome",
    "Prediction",
    "PredictionTable",
    "Recommendation",
    "Suggestion",
    "add_instructor",
    "archive_course",
    "create_course",
    "erase_student",
    "import_file",
    "import_qmatrix",
    "import_roster",
    "import_skill_map",
    "link_student",
    "mastery",
    "merge_students",
    "move_course",
    "move_student",
    "predict",
    "predict_many",
    "recommend",
    "record_attempt",
    "record_attempts",
    "regrade",
    "remove_instructor",
    "set_active",
    "set_criterion",
    "suggest_skills",
    "tag_problem",
    "undo_import",
]
