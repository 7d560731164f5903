import pytest

from tests.importing.teacher import Teacher
from tests.production.conftest import broker, processes  # noqa: F401


@pytest.fixture(autouse=True)
def _commits(live):
    """States are brought up to date after the commit."""


@pytest.fixture
def teacher(client, make_user):
    return Teacher(client, make_user("teacher"))
