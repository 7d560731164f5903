"""The order in which students usually meet skills, which stands in for a skill map."""

import numpy as np

from .log import run_starts


def usual_places(students: np.ndarray, skills: np.ndarray, count: int) -> np.ndarray:
    """The mean place, from 1, at which students first meet each of `count` skills, numbered from 0.

    The two arrays have an entry for each skill of each answer, by student and then in the order answered. The skills
    that a student never met share the places that are left (Borda's count), so one student's detour moves little.
    """
    firsts = np.sort(np.unique((run_starts(students).cumsum() - 1) * count + skills, return_index=True)[1])
    owners = run_starts(students[firsts]).cumsum() - 1
    places = np.arange(1, len(firsts) + 1) - owners.searchsorted(owners)
    if_unmet = (np.bincount(owners) + 1 + count) / 2
    return (if_unmet.sum() + np.bincount(skills[firsts], places - if_unmet[owners], count)) / max(len(if_unmet), 1)
