"""What is known just before an answer. Every prediction is a function of a `Situation` and the model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .log import Tags, find
from .state import SKILL, State, Table

if TYPE_CHECKING:
    from .model import Model


class Questions(NamedTuple):
    """What the model knows of the problems asked. `skill_rows` and `skills` have an entry for each of the `tags`."""

    tags: Tags
    skill_rows: np.ndarray
    skills: np.ndarray
    problems: np.ndarray

    @classmethod
    def of(cls, model: "Model", tags: Tags, problems: np.ndarray | None) -> Self:
        """An unseen problem, which None asks for, is as easy as its skills usually are."""
        skill_rows = find(model.skill_ids, tags.skills)
        skills = model.skills.take(skill_rows)
        rows = np.full(len(tags.sizes), -1) if problems is None else find(model.problem_ids, problems)
        facts = model.problems.take(rows)
        if not (seen := facts["attempts"] > 0).all():
            for name in ("easiness", "partial_credit"):
                facts[name] = np.where(seen, facts[name], tags.mean(skills[name]))
        return cls(tags, skill_rows, skills, facts)

    def open_skills(self, states: Sequence[State], owners: np.ndarray) -> Table:
        """The askers' records on these skills, starting from the prior where there is none yet."""
        table = Table.open(SKILL, [state.skills for state in states], self.tags.spread(owners), self.tags.skills)
        new = table.records["attempts"][table.slots] == 0
        table.records["mastery"][table.slots[new]] = self.skills["prior"][new]
        return table


class Situation(NamedTuple):
    """A row for each question, with the asker's records as they stood. `skills` has an entry for each tag."""

    questions: Questions
    student: np.ndarray
    skills: np.ndarray
    memory: np.ndarray
    time: np.ndarray

    def take(self, rows: np.ndarray) -> "Situation":
        tags, skill_rows, skills, problems = self.questions
        places = tags.places(rows)
        questions = Questions(tags.take(rows), skill_rows[places], skills.take(places), problems.take(rows))
        return Situation(
            questions, self.student.take(rows), self.skills.take(places), self.memory.take(rows), self.time[rows]
        )
