import pytest

from tests.pages.conftest import teacher  # noqa: F401
from tests.xapi.senders import Sender


@pytest.fixture
def sender(live):
    return Sender()
