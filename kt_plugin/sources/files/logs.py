"""Imports a log of answers: all of it or nothing."""

from typing import Any

import pandas as pd
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kt_plugin import limits
from kt_plugin.formats.headers import quoted
from kt_plugin.formats.logs import Log, read_log
from kt_plugin.formats.report import tally
from kt_plugin.formats.sources import Source
from kt_plugin.models import Course, ImportKind, sql
from kt_plugin.services import content
from kt_plugin.services.attempts import bulk
from kt_plugin.services.courses import ensure_course
from kt_plugin.services.states import rebuilding
from kt_plugin.sources.files import history, placing, quizzes, sheet, storing
from kt_plugin.sources.files.choices import Choices
from kt_plugin.sources.files.matching import Matcher
from kt_plugin.sources.files.outcomes import EXAMPLES_KEPT, SAMPLE_ROWS, Outcome, Progress, Undecided, quietly
from kt_plugin.sources.files.sheet import Fate, Sheet
from kt_plugin.sources.files.storing import Taken


def import_log(
    source: Source,
    course: Any,
    choices: Choices,
    *,
    curriculum: Any = None,
    user: Any = None,
    dry_run: bool = False,
    progress: Progress = quietly,
) -> Outcome:
    """Store what the course lacks, creating the course if it is new, and bring its students' states up to date."""
    sql.lock_if_sqlite()
    preview = placing.course_to_preview(course, curriculum)
    log = read_log(source, choices.reading, lambda done: progress("reading", done))
    digest = sheet.digest(log)

    def plan(target: Course) -> tuple[Outcome, Matcher, Taken]:
        if log.is_quiz:
            quizzes.check_quiz(target, log, digest, choices, history.file_name(source))
        return _plan(target, log, digest, choices, progress)

    if dry_run:
        outcome, matcher, _taken = plan(preview)
        outcome.dry_run, outcome.sample = True, _sample(matcher.sheet)
        return outcome

    def store() -> Outcome:
        target = ensure_course(course, curriculum)
        history.take_turn(target, beside_live_answers=True)
        outcome, matcher, taken = plan(target)
        gone = matcher.sheet.table[matcher.sheet.fate == Fate.ERASED]
        names = {*gone["student"].unique(), *gone["student_name"].unique()}
        record = history.begin(target, outcome, source, user, digest, erased=names)
        storing.store_log(record, matcher.sheet, taken, matcher.former_marks, choices.may_tag, progress)
        sql.after_commit(bulk.refresh_statistics, outcome.stored)
        sql.after_commit(_update, target, progress)
        return history.finish(record, outcome)

    progress("storing", 0)
    return history.all_or_nothing(store)


def _plan(
    course: Course, log: Log, digest: str, choices: Choices, progress: Progress
) -> tuple[Outcome, Matcher, Taken]:
    rows = Sheet(course, log)
    matcher = Matcher(rows, choices, digest)
    matcher.run(progress)
    outcome = Outcome(ImportKind.ANSWERS.value, log.report, format=log.format, quiz=log.quiz or "")
    outcome.stored, outcome.changed, outcome.already_there = map(rows.count, (Fate.NEW, Fate.REGRADED, Fate.THERE))
    for fate in (Fate.ERASED, Fate.MOVED, Fate.CONFLICT):
        tally(outcome.left_out, fate.name.lower(), rows.count(fate))
    outcome.conflicts = [message for _line, message in matcher.conflicts]
    if outcome.conflicts and not choices.reading.skip_bad_rows:
        raise _conflicts(rows.count(Fate.CONFLICT), outcome.conflicts)
    taken = Taken.of(rows)
    _count_content(outcome, rows, taken, choices.may_tag)
    outcome.questions = [problem.key for problem in taken.wanted] if log.is_quiz else []
    return outcome, matcher, taken


def _conflicts(count: int, messages: list[str]) -> Undecided:
    summary = ngettext(
        "%s row conflicts with the stored answer that has its event id.",
        "%s rows conflict with the stored answers that have their event ids.",
        count,
    )
    way_out = _("Choose to take changed marks as regrades (--regrade), or to skip these rows (--skip-bad-rows).")
    return Undecided(
        "\n".join([f"{summary % f'{count:,}'} {way_out}", *messages[:EXAMPLES_KEPT]]), "regrade", "skip_bad_rows"
    )


def _count_content(outcome: Outcome, rows: Sheet, taken: Taken, may_tag: bool) -> None:
    ids = {problem: int(rows.problem_ids[n]) for n, problem in taken.problems.items()}
    stored = content.read_tags(pk for pk in ids.values() if pk > 0)
    tags = {key: stored.get(pk) or (taken.wanted[key] if may_tag or pk < 0 else ()) for key, pk in ids.items()}
    skills = {skill for keys in tags.values() for skill in keys}
    differing = list(dict.fromkeys(problem.key for problem, keys in taken.offers if keys and keys != tags[problem]))
    outcome.new_students = int((rows.student_ids[list(taken.students)] < 0).sum())
    outcome.new_problems = sum(pk < 0 and not problem.hidden for problem, pk in ids.items())
    outcome.new_skills = len(skills) - len(placing.find_skills(rows.course, skills))
    outcome.untagged = sum(not keys for keys in tags.values())
    outcome.differing_skills, outcome.differing_examples = len(differing), [*map(quoted, differing[:EXAMPLES_KEPT])]


def _sample(rows: Sheet) -> list[list[str]]:
    """The first answers that are taken, as they were read: student, problem, skills, mark and time."""
    return [
        [
            row["student_name"] or row["student"],
            row["problem_title"] or row["problem"],
            row["skills"].replace(limits.SKILL_SEPARATOR, ", "),
            f"{row['score']:.0%}",
            ""
            if pd.isna(row["timestamp"])
            else f"{timezone.localtime(row['timestamp'].to_pydatetime()):%d %b %Y, %H:%M}",
        ]
        for row in rows.table.iloc[rows.taken().nonzero()[0][:SAMPLE_ROWS]].to_dict("records")
    ]


def _update(course: Course, progress: Progress) -> None:
    """Everyone who is behind, since an earlier import may have been killed between its commit and this step."""
    students = list(rebuilding.behind(course.students.all()).values_list("pk", flat=True))
    done = 0

    def count(more: int) -> None:
        nonlocal done
        done += more
        progress("updating", done / len(students))

    progress("updating", 0)
    rebuilding.rebuild(students, count)
