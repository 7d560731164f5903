"""The shared folder's small files, whatever the batch size."""

import pandas as pd
import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from tests.formats.files import read


def outcome(content):
    try:
        log = read(content)
    except InvalidInput as refusal:
        return pd.DataFrame(), str(refusal)
    return log.table, log.report


def test_a_file_gives_the_same_result_whatever_the_batch_size_and_with_or_without_a_last_line_end(shared_data):
    files = [each for folder in ("cases", "exports") for each in (shared_data / folder).iterdir()]
    contents = [each.read_bytes() for each in files if each.suffix in (".csv", ".txt") and each.stat().st_size < 20_000]
    assert len(contents) > 30
    for content in contents:
        table, report = outcome(content)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(bounds, "BLOCK_BYTES", 50)
            patch.setattr(bounds, "BATCH_CELLS", 1)
            for other_table, other_report in (outcome(content), outcome(content.rstrip(b"\r\n"))):
                pd.testing.assert_frame_equal(other_table, table)
                assert other_report == report
