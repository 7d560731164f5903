"""DataShop's student-step and transaction exports, and the KDD Cup files cut from the former."""

import numpy as np

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import numbers
from kt_plugin.formats.batches import Column, Table, combine
from kt_plugin.formats.headers import Header, listed, plain, quoted
from kt_plugin.formats.keys import compose
from kt_plugin.formats.layouts.base import Answers, Layout, checked_skills, help_first, join_skills
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows, shortened_title
from kt_plugin.formats.times import Clock

_RIGHT = ("correct", "ok")
_WRONG = ("incorrect", "error", "bug")
_HINT = ("hint", "initialhint", "hintlevelchange", "hintrequest")
_NO_ANSWER = ("", "study", "unknown", "ungraded", "nocorrectness")
_TIMES = ("timestamp", "start", "end")
_STEP = {"student": ("Anon Student Id",), "name": ("Problem Name",), "step": ("Step Name",)}
_ROLLUP = _STEP | {
    "hierarchy": ("Problem Hierarchy",),
    "timestamp": ("First Transaction Time",),
    "start": ("Step Start Time",),
    "end": ("Step End Time",),
    "duration": ("Step Duration (sec)",),
}


class _DataShop(Layout):
    def __init__(self, table: Table, options: ReadOptions) -> None:
        super().__init__(table, options)
        self._models: dict[str, list[int]] = {}
        for at, found in table.header.matching(r"KC ?\((.*)\)(?:\.\d+)?").items():
            self._models.setdefault(found[1].strip(), []).append(at)
        self._model = self._choose_model()
        self._levels = {} if "hierarchy" in self.at else table.header.matching(r"Level ?\((.*)\)")
        self.columns |= {*self._models.get(self._model, []), *self._levels}
        self._clock = Clock(table, map(self.at.get, _TIMES), options)
        self._stopwatch = numbers.Stopwatch(table, self.at.get("duration"), options)

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return cls.has(header, options, "student") and cls.has(header, options, "correct")

    def _choose_model(self) -> str:
        wanted = self.options.kc_model or "Default"
        for name in sorted(self._models, key=lambda name: name != wanted):
            if name.casefold() == wanted.casefold():
                return name
        if self.options.kc_model:
            has = listed(self._models) or "none"
            raise InvalidInput(f"There is no skill model {quoted(wanted)}. The file has {has}.", "kc_model")
        # DataShop adds these two to every data set, and neither describes skills.
        return min(self._models, key=lambda name: plain(name) in ("singlekc", "uniquestep"), default="")

    def _outcomes(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and which rows are requests for a hint. Those count as wrong."""
        at = self.at["correct"]
        words, written = rows.words(at), rows.text(at)
        rows.leave_out(words.among(*_NO_ANSWER), "a study trial or other action that was not marked")
        unknown = ~words.among(*_RIGHT, *_WRONG, *_HINT)
        rows.reject(unknown, at, lambda row: f"{quoted(written.text(row))} is not correct, incorrect, hint or study")
        return words.among(*_RIGHT).astype(float), words.among(*_HINT)

    def _answers(self, rows: Rows, **values: np.ndarray) -> Answers:
        at = self.at.get
        if len(self._models) > 1:
            rows.report.note(f"Skills come from the model {quoted(self._model)}, of {listed(self._models)}.")
        model = self._models.get(self._model, [])
        tags = combine(_listed_skills, Column.blank(len(rows)), *map(rows.names, model))
        name, step = rows.names(at("name")), rows.names(at("step"))
        texts = {
            "student": rows.keys(at("student"), required=True),
            "problem": combine(lambda *parts: compose(*parts) if any(parts) else "", self._hierarchy(rows), name, step),
            "problem_title": combine(lambda *parts: shortened_title(": ".join(filter(None, parts))), name, step),
            "skills": checked_skills(rows, tags, next(iter(model), None)),
            "event_id": rows.keys(at("event_id")),
        }
        rows.leave_out(texts["problem"].among("") & texts["skills"].among(""), "no problem or skill")
        times = self._clock.read(rows, at("timestamp"), at("zone"))
        for role in _TIMES[1:]:
            if np.isnat(times[rows.kept]).any():
                times = np.where(np.isnat(times), self._clock.read(rows, at(role)), times)
        duration = self._stopwatch.read(rows)
        return Answers(texts, {"timestamp": times, "duration": duration, "attempt_number": np.ones(len(rows))} | values)

    def _hierarchy(self, rows: Rows) -> Column:
        """Transactions have a column for each level, which student-step exports join as "Unit 1, Section 2"."""
        if not self._levels:
            return rows.names(self.at.get("hierarchy"))
        kinds = [found[1] for found in self._levels.values()]

        def joined(*levels: str) -> str:
            return ", ".join(f"{kind} {level}" for kind, level in zip(kinds, levels, strict=True) if level)

        return combine(joined, *map(rows.names, self._levels))


class StudentSteps(_DataShop):
    FORMAT = "datashop-steps"
    NAMES = _ROLLUP | {"correct": ("First Attempt",), "sample": ("Sample",)}
    _sample: str | None = None

    def read(self, rows: Rows) -> Answers:
        scores, asked = self._outcomes(rows)
        answers = self._answers(rows, score=scores, hints=asked.astype(float))
        for sample in set(rows.text(self.at.get("sample")).texts()[rows.kept]) - {""}:
            if self._sample not in (None, sample):
                raise InvalidInput("The file holds several samples, so a step may be in it twice. Export one sample.")
            self._sample = sample
        return answers


class KddCup(_DataShop):
    FORMAT = "kdd-cup"
    NAMES = _ROLLUP | {"correct": ("Correct First Attempt",), "hints_in_all": ("Hints",)}

    def read(self, rows: Rows) -> Answers:
        scores = rows.parse(self.at["correct"], numbers.verdict)
        rows.leave_out(np.isnan(scores), "result withheld")
        hints = help_first(scores, rows.parse(self.at.get("hints_in_all"), numbers.count), rows)
        return self._answers(rows, score=scores, hints=hints)


class Transactions(_DataShop):
    FORMAT = "datashop-transactions"
    NAMES = _STEP | {
        "correct": ("Outcome",),
        "event_id": ("Transaction Id",),
        "timestamp": ("Time",),
        "zone": ("Time Zone",),
        "duration": ("Duration (sec)",),
        "attempt_number": ("Attempt At Step",),
    }

    def read(self, rows: Rows) -> Answers:
        scores, asked = self._outcomes(rows)
        number = rows.parse(self.at.get("attempt_number"), numbers.count)
        hints = np.select([asked, number == 1], [1, 0], np.nan)
        return self._answers(rows, score=scores, hints=hints, attempt_number=number)


def _listed_skills(*cells: str) -> str:
    return join_skills(cell for cell in cells if cell != ".")
