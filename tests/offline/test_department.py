"""Statuses against the truth, in simulated departments that do not follow the models' assumptions."""

import pandas as pd

from benchmarks.department import WORLDS
from benchmarks.statuses import departments


def test_statuses_and_skills_to_reteach_are_as_true_as_a_plain_average():
    found = pd.concat({world: departments(world, draws=10) for world in WORLDS})
    for lead in (found["status"] - found["average"], found["weakest_by_average"] - found["weakest"]):
        assert lead.mean() > 0
        # Where nothing changes all term, the two are close, and ten departments cannot tell which is ahead.
        by_world = lead.groupby(level=0)
        assert (by_world.mean() >= -2 * by_world.sem()).all()
