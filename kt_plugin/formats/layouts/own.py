"""Our own columns, and any table mapped onto them."""

import numpy as np

from kt_plugin.formats import numbers
from kt_plugin.formats.batches import Table
from kt_plugin.formats.headers import Header, listed, plain
from kt_plugin.formats.layouts.base import Answers, Layout, checked_skills
from kt_plugin.formats.options import COLUMNS, ReadOptions
from kt_plugin.formats.rows import Rows
from kt_plugin.formats.times import Clock

_SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean"}


class OwnColumns(Layout):
    FORMAT = "kt"
    NAMES = {name: (name,) for name in COLUMNS} | {
        "student": ("student", "student id"),
        "problem": ("problem", "problem id"),
        "skills": ("skills", "skill"),
        "duration": numbers.DURATION_NAMES,
    }

    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        self._clock = Clock(table, [self.at.get("timestamp")], options)
        self._stopwatch = numbers.Stopwatch(table, self.at.get("duration"), options)

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return all(
            cls.has(header, options, *roles) for roles in (["student"], ["correct", "score"], ["problem", "skills"])
        )

    def read(self, rows: Rows) -> Answers:
        at = self.at.get
        if unread := listed(name for each, name in enumerate(rows.header.names) if each not in self.columns):
            rows.report.note(f"Columns not read: {unread}.")
        problem = rows.keys(at("problem"))
        skills = checked_skills(rows, rows.names(at("skills")), at("skills"))
        if (of_nothing := problem.among("") & skills.among("")).any():
            rows.leave_out(
                of_nothing & rows.text(at("student")).where(lambda text: plain(text) in _SUMMARIES), "totals"
            )
        student = rows.keys(at("student"), required=True)
        rows.reject(of_nothing, at("problem", at("skills")), "the row names neither a problem nor a skill")
        texts = {"student": student, "problem": problem, "skills": skills, "event_id": rows.keys(at("event_id"))}
        texts |= {role: rows.titles(at(role)) for role in ("student_name", "problem_title")}
        values = {
            "score": self._scores(rows),
            "timestamp": self._clock.read(rows, at("timestamp")),
            "duration": self._stopwatch.read(rows),
            "attempt_number": rows.parse(at("attempt_number"), numbers.count),
            "hints": rows.parse(at("hints"), numbers.count),
        }
        rows.reject(values["attempt_number"] == 0, at("attempt_number"), "the first attempt is number 1, not 0")
        return Answers(texts, values)

    def _scores(self, rows: Rows) -> np.ndarray:
        at = self.at.get
        correct, score = rows.parse(at("correct"), numbers.verdict), rows.parse(at("score"), numbers.score)
        contradicts = ~np.isnan(correct + score) & ((correct == 1) != (score == 1))
        rows.reject(contradicts, at("correct"), "it contradicts the score: only full marks count as right")
        score = np.where(np.isnan(score), correct, score)
        if not self.options.blanks_wrong:
            advice = "If the answer was left blank, you can choose to count blanks as wrong (--blanks-wrong)"
            rows.reject(np.isnan(score), at("correct", at("score")), f"it has no value. {advice}")
        return self.settle_blanks(rows, score)
