"""ASSISTments' research files of 2009, 2012, 2015 and 2017, and the few of their columns that pyBKT reads."""

import math
import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from kt_plugin.formats import cells, numbers
from kt_plugin.formats.batches import Column, combine
from kt_plugin.formats.headers import Header
from kt_plugin.formats.keys import compose
from kt_plugin.formats.layouts.base import Answers, Layout, checked_skills, help_first, join_skills
from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.rows import Rows

_OWN_COLUMNS = ("assistment_id", "ms_first_response", "original", "first_action", "problem_log_id", "sequence_id")


class Assistments(Layout):
    FORMAT = "assistments"
    NAMES = {
        "student": ("user_id",),
        "problem": ("problem_id",),
        "skills": ("skill_name", "skill"),
        "skill_list": ("list_skills",),
        "skill_id": ("skill_id", "list_skill_ids"),
        "problem_set": ("sequence_id",),
        "correct": ("correct",),
        "event_id": ("order_id", "problem_log_id", "log_id"),
        "timestamp": ("start_time",),
        "duration": ("ms_first_response",),
        "original": ("original",),
        "kind": ("answer_type", "problem_type"),
        "first_action": ("first_action",),
        "tries": ("attempt_count",),
        "hints_in_all": ("hint_count",),
        "response": (),
    }
    RESPONSES = ("answer_text",)

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        needs = (["student"], ["correct"], ["event_id"], ["problem", "skills", "skill_id", "problem_set"])
        is_theirs = options.format == cls.FORMAT or header.has(*_OWN_COLUMNS)
        return is_theirs and all(cls.has(header, options, *roles) for roles in needs)

    def read(self, rows: Rows) -> Answers:
        at = self.at.get
        _leave_out_unmarked(rows, self.at)
        texts = {
            role: rows.keys(at(role), required=role in self.at and role != "problem").map(self._key)
            for role in ("student", "problem", "event_id")
        }
        texts["skills"] = checked_skills(rows, self._skills(rows), at("skills"))
        texts["response"] = rows.responses(at("response"))
        scores = self.settle_blanks(rows, rows.parse(at("correct"), _score))
        rows.leave_out(texts["problem"].among("") & texts["skills"].among(""), "no problem or skill")
        duration = self.durations.read(rows)
        values = {
            "score": scores,
            "timestamp": self.times.read(rows, at("timestamp")),
            "duration": np.where(duration > 0, duration, np.nan),
            "attempt_number": np.ones(len(rows)),
            "hints": self._hints(rows, scores),
        }
        if "event_id" in self.at:
            values["order"] = rows.parse(at("event_id"), numbers.number)
        return Answers(texts, values)

    @staticmethod
    def _key(text: str) -> str:
        return numbers.whole_id(text)

    def _hints(self, rows: Rows, scores: np.ndarray) -> np.ndarray:
        """`first_action` is 0 for an answer, 1 for a hint and 2 for a request for scaffolding."""
        first, tries, hints = (
            rows.parse(self.at.get(role), numbers.number) for role in ("first_action", "tries", "hints_in_all")
        )
        hints = np.where((tries == 0) & (scores < 1), 1, hints)
        unstated = np.isnan(first)
        return np.where(unstated, help_first(scores, np.where(unstated, hints, 0), rows), first > 0)

    def _skills(self, rows: Rows) -> Column:
        at = self.at.get
        if "skill_list" in self.at:
            return rows.names(at("skill_list")).map(lambda names: join_skills(map(str.strip, names.split(";"))))
        if self.at.keys().isdisjoint({"skills", "skill_id", "problem"}):
            return rows.names(at("problem_set")).map(lambda key: key and f"Problem set {numbers.whole_id(key)}")
        return combine(self._named, rows.names(at("skills")), rows.names(at("skill_id")))

    def _named(self, name: str, ids: str) -> str:
        """The file with one row per answer lists several ids, as in 10_13, beside the name of only one."""
        if re.fullmatch(r"\d+([_;,]\d+)+", ids):
            return join_skills(self._names_by_id.get(each, f"Skill {each}") for each in re.split("[_;,]", ids))
        if numbers.is_unknown(ids):
            return "" if "skill_id" in self.at and numbers.is_unknown(name) else name
        return f"Skill {numbers.whole_id(ids)}" if numbers.is_unknown(name) else name

    @cached_property
    def _names_by_id(self) -> dict[str, str]:
        names: dict[str, str] = {}
        if "skills" in self.at:
            pair = (self.at["skill_id"], self.at["skills"])
            for batch in self.table.batches(pair):
                ids, titles = (batch.columns[at].map(cells.read).texts() for at in pair)
                names |= {key: title for key, title in zip(ids, titles, strict=True) if title}
        return names


class PyBKT(Assistments):
    FORMAT = "pybkt"
    IDS_MAY_REPEAT = True

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return all(cls.has(header, options, *roles) for roles in (["student"], ["correct"], ["skills", "skill_id"]))

    @staticmethod
    def _key(text: str) -> str:
        """These files come from anywhere, so 7.0 may be an id of its own."""
        return text


class Assistments2017(Layout):
    """A row for each action, retries and requests for hints among them."""

    FORMAT = "assistments-2017"
    NAMES = {
        "student": ("studentId", "ITEST_id"),
        "problem": ("problemId",),
        "skills": ("skill",),
        "correct": ("correct",),
        "action": ("action_num", "actionId"),
        "timestamp": ("startTime",),
        "duration": ("timeTaken",),
        "original": ("original",),
        "kind": ("problemType",),
        "hint": ("hint",),
        "attempt_number": ("attemptCount",),
    }

    @classmethod
    def fits(cls, header: Header, options: ReadOptions) -> bool:
        return all(cls.has(header, options, role) for role in ("student", "problem", "correct", "original", "hint"))

    def read(self, rows: Rows) -> Answers:
        at = self.at.get
        _leave_out_unmarked(rows, self.at)
        student, problem = (rows.keys(at(role), required=True).map(numbers.whole_id) for role in ("student", "problem"))
        skills = rows.names(at("skills")).map(lambda name: "" if name == "noskill" else name)
        action = rows.keys(at("action")).map(numbers.whole_id)
        asked, number = (rows.parse(at(role), numbers.count) for role in ("hint", "attempt_number"))
        texts = {
            "student": student,
            "problem": problem,
            "skills": checked_skills(rows, skills, at("skills")),
            "event_id": combine(lambda who, action: action and compose(who, action), student, action),
        }
        values = {
            "score": np.where(asked > 0, 0, self.settle_blanks(rows, rows.parse(at("correct"), _score))),
            "timestamp": self.times.read(rows, at("timestamp")),
            "duration": self.durations.read(rows),
            "attempt_number": np.where(number == 0, 1, number),
            "hints": np.select([asked > 0, number <= 1], [1, 0], np.nan),
        }
        return Answers(texts, values)


def _leave_out_unmarked(rows: Rows, at: Mapping[str, int]) -> None:
    rows.leave_out(rows.parse(at.get("original"), numbers.count) == 0, "scaffolding")
    rows.leave_out(rows.words(at.get("kind")).among("openresponse"), "open response, which is always marked right")


def _score(text: str) -> float:
    return math.nan if re.fullmatch(r"-1([.,]0*)?", text) else numbers.verdict(text)
