import pytest

from kt_plugin.formats import bounds


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a short file span several batches."""
    monkeypatch.setattr(bounds, "BLOCK_BYTES", 256)
    monkeypatch.setattr(bounds, "BATCH_CELLS", 60)
