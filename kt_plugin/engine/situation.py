"""What is known just before an answer. Every prediction is a function of a `Situation` and the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .log import Tags
from .state import SKILL, State, Table


class Questions(NamedTuple):
    """What the model knows of the problems asked. `skill_rows` and `skills` have an entry for each of the `tags`."""

    tags: Tags
    skill_rows: np.ndarray
    skills: np.ndarray
    problems: np.ndarray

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
