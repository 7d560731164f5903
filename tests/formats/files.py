"""Made-up files, held in memory."""

import io

import openpyxl
import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.logs import read_log
from kt_plugin.formats.options import ReadOptions


def upload(content, name="log.csv"):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def read(content, name="log.csv", **options):
    log = read_log(upload(content, name), ReadOptions(**options))
    report = log.report
    assert report.attempts == len(log.table)
    assert report.merged >= 0
    assert report.rows == report.used + report.merged + sum(report.left_out.values()) + report.bad
    return log


def values(content, *columns, **options):
    table = read(content, **options).table
    return table[columns[0]].tolist() if len(columns) == 1 else table[list(columns)].to_numpy().tolist()


def refusal(content, **options):
    with pytest.raises(InvalidInput) as caught:
        read(content, **options)
    return caught.value


def faults(content, **options):
    return [(error.line, error.column) for error in refusal(content, **options).report.errors]


def log_with(column, *cells, separator=","):
    rows = [["student", "problem", "correct", column], *(["s", "p", "1", f'"{cell}"'] for cell in cells)]
    return "".join(separator.join(row) + "\n" for row in rows)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
