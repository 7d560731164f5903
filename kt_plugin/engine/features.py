"""What the blend looks at. Outside the `problem` group, every feature is zero for a student with no history."""

import numpy as np

from .situation import Situation
from .state import DECAYS

# In the order that an explanation takes them into account.
GROUPS = {
    "problem": ("easiness", "easiness_certainty", "skill_easiness", "skill_prior", "skill_learning", "skill_count"),
    "ability": ("ability", "ability_certainty", "right", "wrong", "pace", "hint_use"),
    "skill_history": (
        "skill_ability",
        "skill_certainty",
        "mastery_gain",
        "skill_right",
        "skill_wrong",
        "skill_started",
        "weakest_skill",
        "problem_right",
        "problem_wrong",
        "problem_last",
    ),
    "recent_form": (
        *(f"form_{decay}" for decay in DECAYS),
        *(f"skill_form_{decay}" for decay in DECAYS),
        "last",
        "skill_last",
        "last_pace",
    ),
    "time_away": ("attempts_since_skill", "answers_since_problem", "break", "skill_break", "problem_break", "undated"),
}
NAMES = tuple(name for names in GROUPS.values() for name in names)
# A shorter pause is mostly the time that the coming answer takes, which no prediction can know.
SHORTEST_BREAK = 600


def features(situation: Situation) -> np.ndarray:
    """The features as [feature][question], in the order of NAMES."""
    values = _of_question(situation)
    by_skill = _of_skills(situation)
    values.update(zip(by_skill, situation.questions.tags.mean(np.array(list(by_skill.values()))), strict=True))
    return np.array([values[name] for name in NAMES])


def _of_question(situation: Situation) -> dict[str, np.ndarray]:
    questions, student, skills, memory, _ = situation
    now, met = _clock(situation), memory["position"] > 0
    return {
        "easiness": questions.problems["easiness"],
        "easiness_certainty": np.log1p(questions.problems["attempts"]),
        "skill_count": np.log(questions.tags.sizes),
        "ability": student["ability"],
        "ability_certainty": student["certainty"],
        "right": np.log1p(student["right"]),
        "wrong": np.log1p(student["attempts"] - student["right"]),
        "pace": student["pace"],
        "hint_use": student["hint_use"],
        "weakest_skill": questions.tags.least(skills["ability"]),
        "problem_right": np.log1p(memory["right"], dtype=float),
        "problem_wrong": np.log1p(memory["wrong"], dtype=float),
        "problem_last": met * (2.0 * memory["last_right"] - 1),
        **{f"form_{decay}": form for decay, form in zip(DECAYS, student["form"].T, strict=True)},
        "last": _last_answer(student),
        "last_pace": student["last_pace"],
        "answers_since_problem": met * np.log1p(student["answers"] - memory["position"]),
        "break": _log_minutes(now - student["last_time"]),
        "problem_break": _log_minutes(now - memory["last_time"]),
    }


def _of_skills(situation: Situation) -> dict[str, np.ndarray]:
    questions, student, skills, _, time = situation
    spread, started = questions.tags.spread, skills["attempts"] > 0
    return {
        "skill_easiness": questions.skills["easiness"],
        "skill_prior": questions.skills["prior"],
        "skill_learning": questions.skills["learn"],
        "skill_ability": skills["ability"],
        "skill_certainty": skills["certainty"],
        "mastery_gain": skills["mastery"] - questions.skills["prior"],
        "skill_right": np.log1p(skills["right"]),
        "skill_wrong": np.log1p(skills["attempts"] - skills["right"]),
        "skill_started": started,
        **{f"skill_form_{decay}": form for decay, form in zip(DECAYS, skills["form"].T, strict=True)},
        "skill_last": _last_answer(skills),
        "attempts_since_skill": started * np.log1p(spread(student["attempts"]) - skills["position"]),
        "skill_break": _log_minutes(spread(_clock(situation)) - skills["last_time"]),
        "undated": spread(np.isnan(time)) | (started & np.isnan(skills["last_time"])),
    }


def _clock(situation: Situation) -> np.ndarray:
    """The time of the question: within one sitting, that of the answer before."""
    last = situation.student["last_time"]
    return np.where(situation.time - last < SHORTEST_BREAK, last, situation.time)


def _log_minutes(seconds: np.ndarray) -> np.ndarray:
    return np.log1p(np.fmax(seconds, 0) / 60)


def _last_answer(record: np.ndarray) -> np.ndarray:
    """1 for right, -1 for wrong and 0 for none."""
    return 2.0 * (record["recent"] & 1) - (record["attempts"] > 0)
