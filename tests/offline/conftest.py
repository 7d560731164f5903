import pytest

from kt_plugin import offline
from kt_plugin.engine.simulate import simulate


@pytest.fixture(scope="package")
def simulation():
    return simulate(students=40, skills=4, multi_skill_share=0.2, ability_spread=0.7, difficulty_spread=0.5, seed=2)


@pytest.fixture(scope="package")
def train(simulation):
    return simulation.log[simulation.log["student"].astype(str) <= "sim-34"]


@pytest.fixture(scope="package")
def held_out(simulation):
    return simulation.log[simulation.log["student"].astype(str) > "sim-34"]


@pytest.fixture(scope="package")
def model(train):
    return offline.fit(train)
