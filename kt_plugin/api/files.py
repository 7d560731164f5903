"""Importing files, and undoing that."""

from typing import Any

from kt_plugin.models import sql
from kt_plugin.models.lookups import find_course, find_import
from kt_plugin.sources.files import undoing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.outcomes import Outcome
from kt_plugin.sources.files.skill_map import MapOutcome, load_skill_map


def import_file(*, course: Any, file: Any, curriculum: Any = None, dry_run: bool = False, **choices: Any) -> Outcome:
    """Store a log or a quiz export, from a path or a binary file. `choices` are `kt_import`'s flags, as keywords."""
    from kt_plugin.sources.files.logs import import_log  # Loads pandas.

    return import_log(file, course, Choices.of(**choices), curriculum=curriculum, dry_run=dry_run)


def import_roster(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> Outcome:
    """Enrol the students of a class list. `choices` are `kt_roster`'s flags."""
    from kt_plugin.sources.files import rosters

    return rosters.import_roster(file, course, Choices.of(**choices), dry_run=dry_run)


def import_qmatrix(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> Outcome:
    """Tag problems from a table of problems and skills. `choices` are `kt_qmatrix`'s flags."""
    from kt_plugin.sources.files import qmatrix

    return qmatrix.import_qmatrix(file, course, Choices.of(**choices), dry_run=dry_run)


def import_skill_map(*, course: Any, file: Any, dry_run: bool = False, **choices: Any) -> MapOutcome:
    """Load units, an order and prerequisites from a table. `choices` are `kt_skillmap`'s flags."""
    return load_skill_map(file, course, dry_run=dry_run, **choices)


def undo_import(*, course: Any, import_id: int, drop_verdicts: bool = False) -> undoing.Undoing:
    """Take back what only that import brought. If verdicts would go, it raises `Conflict` unless they may."""
    sql.lock_if_sqlite()
    return undoing.undo(find_import(import_id, find_course(course)), drop_verdicts=drop_verdicts)
