import pytest

from kt_plugin.sources.orm import rows
from tests.sources.school import School


@pytest.fixture
def school(live):
    return School()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(rows, "CHUNK", 4)
