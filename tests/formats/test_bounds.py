import gzip
import io
import tracemalloc
import zipfile

import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.logs import read_log
from tests.formats.files import read, refusal, workbook

HEADER = "student,problem,correct\n"
LOG = HEADER + "s,p,1\n" * 100


def with_sheet_data(rows):
    """A workbook whose sheet has a good header, and then this XML."""
    saved = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(workbook(Log=[["student", "problem", "correct"]])))
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in original.namelist():
            archive.writestr(name, original.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    return saved.getvalue()


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "FILE_BYTES", 100)
    (tmp_path / "log.csv").write_text(LOG)
    with pytest.raises(InvalidInput, match="limit of 100 bytes"):
        read_log(tmp_path / "log.csv")


@pytest.mark.parametrize(("limit", "amount"), [("UNPACKED_BYTES", len(LOG)), ("ROWS", 100), ("CELLS", 300)])
def test_a_file_is_read_up_to_each_limit_and_refused_past_it(limit, amount, monkeypatch):
    monkeypatch.setattr(bounds, limit, amount)
    assert len(read(gzip.compress(LOG.encode())).table) == 100
    assert f"limit of {amount}" in str(refusal(gzip.compress(f"{LOG}s,p,1\n".encode())))


def test_a_bomb_is_refused_by_how_far_it_unpacks(monkeypatch):
    monkeypatch.setattr(bounds, "UNPACKED_AT_ANY_RATIO", 1000)
    assert "Unpacked, the file" in str(refusal(gzip.compress(LOG.encode() + b"s,p,1\n" * 100_000)))


def test_line_breaks_inside_cells_are_not_rows(monkeypatch):
    monkeypatch.setattr(bounds, "ROWS", 3)
    assert len(read(HEADER + 's,"a\n\n\n\nb",1\n' * 3).table) == 3


@pytest.mark.parametrize("start", ["", HEADER])
def test_too_many_columns_are_refused(start):
    assert "5,000 columns" in str(refusal(start + "a," * 6000 + "\n"))


@pytest.mark.parametrize("start", ["", HEADER, HEADER + '"'])
def test_an_endless_field_is_refused_in_bounded_memory(start):
    packed = gzip.compress(start.encode()) + gzip.compress(b"a" * 10_000_000) * 20
    tracemalloc.start()
    try:
        assert "over the limit" in str(refusal(packed))
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_a_long_field_is_named_by_its_line():
    assert "field on line 102" in str(refusal(f"{LOG}s,{'p' * 1_000_001},1\n"))


def test_a_workbook_is_measured_unpacked(monkeypatch):
    monkeypatch.setattr(bounds, "WORKBOOK_BYTES", 100_000)
    assert "Unpacked, the workbook" in str(refusal(with_sheet_data(b" " * 100_000)))


def test_a_workbook_with_an_endless_row_or_field_is_refused():
    assert "elements" in str(refusal(with_sheet_data(b"<row>" + b"<c/>" * 3_000_000 + b"</row>")))
    assert "5,000 columns" in str(refusal(workbook(Log=[["a"] * 5001])))
    long_cell = b'<row r="60"><c t="inlineStr"><is><t>' + b"a" * 1_000_001 + b"</t></is></c></row>"
    assert "field on line 60" in str(refusal(with_sheet_data(long_cell)))


def test_the_report_stays_small_however_many_rows_are_bad():
    error = refusal(HEADER + f"s,p,{'x' * 500}\n" * 2000)
    assert (error.report.bad, len(error.report.errors)) == (2000, 100)
    assert len(str(error)) < 3000
