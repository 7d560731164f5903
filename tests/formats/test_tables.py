import csv
import gzip
import io
import os
import random
import zipfile
from datetime import datetime

import pandas as pd
import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds
from kt_plugin.formats.logs import read_log
from kt_plugin.formats.tables import read_table
from tests.formats.files import faults, read, refusal, upload, values, workbook

CLEAN = "student,problem,correct\nZoë,p1,1\n007,p€,0\n"
ANSWERS = [["Zoë", "p1", True], ["007", "p€", False]]


def zipped(**members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.txt", text)
    return saved.getvalue()


SAVED_AS = {
    "tabs in a .csv": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Term 1, set 2\n\n" + CLEAN,
    "empty rows": CLEAN.replace("1\n", "1\n\n,,\n  \n") + ",,,,\n",
    "trailing separators": CLEAN.replace("1\n", "1,\n").replace("0\n", "0,,\n"),
    "header case": CLEAN.replace("student,problem", "Student ID,PROBLEM"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(export=CLEAN, README="About"),
    "excel": workbook(Notes=[["About"]], Log=[["Title"], [], *csv.reader(CLEAN.splitlines())]),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(saved_as):
    assert values(SAVED_AS[saved_as], "student", "problem", "correct") == ANSWERS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "gb18030"])
def test_characters_survive_being_read_in_blocks(encoding, small_batches):
    students = [f"学生😀{number}" for number in range(200)]
    text = "student,problem,correct\n" + "".join(f"{student},p,1\n" for student in students)
    content = (("\ufeff" if encoding == "utf-16-be" else "") + text).encode(encoding)
    assert values(content, "student", encoding="gb18030" if encoding == "gb18030" else None) == students


def test_stray_bytes_late_in_a_file_keep_keys_distinct(small_batches):
    log = read(b"student,problem,correct\n" + b"s,p,1\n" * 200 + b"a\x81,p,1\na\x8d,p,1\na\xe9,p,1\n")
    assert log.table.student.nunique() == 4
    assert "choose the encoding" in log.report.notes[-1]


def test_a_long_file_with_no_digits_is_read(small_batches, monkeypatch):
    monkeypatch.setattr(bounds, "ROW_BYTES", 300)
    assert len(read("student,problem,correct\n" + "a,b,y\n" * 500).table) == 500


def test_a_pipe_can_be_read():
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(CLEAN.encode()))
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert len(read_log(pipe).table) == 2


@pytest.mark.parametrize("seed", range(25))
def test_cells_and_lines_agree_with_the_csv_module(seed, small_batches):
    pick = random.Random(seed).choice
    cells = [
        "a",
        "",
        '5" x',
        '"q,r"',
        '"l\nm"',
        '"l\r\n\r\nm"',
        '"l\rm"',
        '"x ""y"""',
        '""',
        ' "s,t"',
        "é",
        'b""',
        '"u,"',
    ]
    rows = (f"k,{pick(cells)},{pick(cells)}" if pick(range(6)) else pick(["", "k"]) for _ in range(150))
    text = "a,b,c\n" + "".join(row + pick(["\n", "\r\n", "\r"]) for row in rows)
    reader, expected, line = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True), {}, 1
    for row in reader:
        if row and line > 1:
            expected[line] = [*row, "", ""][:3]
        line = reader.line_num + 1
    table = read_table(upload(text), ["a"])
    assert dict(zip(table.index, table.to_numpy().tolist(), strict=True)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_so_do_they_in_a_file_with_no_quotation_marks(seed, small_batches):
    pick = random.Random(seed).choice
    rows = [pick(["", " ", "k", "k,", " k, é", "k,,NA", ",,", "k,\\,#", "k,\x85,\x0b", "\ufeffk"]) for _ in range(200)]
    text = "a,b,c\n" + "".join(row + pick(["\n", "\r\n", "\r"]) for row in rows) + pick(["", "k"])
    parsed = enumerate(csv.reader(io.StringIO(text, newline="")), 1)
    expected = {line: [cell.strip() for cell in (*row, "", "")][:3] for line, row in parsed if "k" in "".join(row)}
    table = read_table(upload(text), ["a"])
    assert dict(zip(table.index, table.to_numpy().tolist(), strict=True)) == expected


def test_a_bad_row_is_named_by_its_true_line():
    assert faults('Title\nstudent,problem,correct\ns,"two\nlines",1\n\ns,p,maybe\n') == [(6, "correct")]


def test_a_row_with_too_many_fields_is_bad():
    assert faults("student,correct,skills\ns,1,ratio, rate\ns,1,a\n") == [(2, "")]


def test_an_open_quotation_mark_does_not_swallow_rows_silently():
    assert faults('student,correct,skills\ns,1,"a\ns,0,b\ns,1,"c"\n') == [(2, "")]
    assert "line 3" in str(refusal('student,correct,skills\ns,1,a\ns,1,"b\ns,0,c\n'))


def test_a_nul_does_not_cut_a_key_short():
    assert faults("student,problem,correct,note\na\0b,p,1,\na,p,1,\0\n") == [(2, "student")]


def test_typed_excel_cells_are_read_as_they_look():
    header = ["student", "problem", "correct", "timestamp", "duration"]
    book = workbook(Log=[header, [7, 1.5, True, datetime(2026, 3, 4, 9), 1.234], [], ["007", 2, 0]])
    table = read(book, name="marks.csv").table
    assert table[["student", "problem", "correct", "line"]].to_numpy().tolist() == [
        ["7", "1.5", 1, 2],
        ["007", "2", 0, 4],
    ]
    assert (table.timestamp[0], table.duration[0]) == (pd.Timestamp("2026-03-04 09:00Z"), 1.234)


def test_the_user_chooses_between_sheets():
    header = ["student", "problem", "correct"]
    book = workbook(Autumn=[header, ["a", "p", 1]], Spring=[header, ["b", "p", 1]])
    assert refusal(book).field == refusal(book, sheet="Summer").field == "sheet"
    assert values(book, "student", sheet="spring") == ["b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (SAVED_AS["excel"][:-50], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Excel 97-2003"),
        (zipped(a=CLEAN, b=CLEAN), "one table"),
        (bytes(range(256)) * 20, "not a table"),
        ("one,two\n3,x\n", "not recognised"),
        ("student,student,problem,correct\n", "2 columns named"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_is_refused_with_its_cause(content, cause):
    assert cause in str(refusal(content))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Cannot open"):
        read_log(tmp_path / "absent.csv")


@pytest.mark.parametrize("required", [(), ("student", "score")])
def test_a_small_table_is_text_by_line(required):
    table = read_table(upload("Post-test\n\nstudent;score\n007;0,50\n;\nNA;\n"), required)
    assert table.to_dict("index") == {4: {"student": "007", "score": "0,50"}, 6: {"student": "NA", "score": ""}}


def test_a_file_has_one_encoding_so_a_stray_byte_splits_no_student(small_batches):
    rows = "José,p,1,\n".encode() * 100
    content = b"student,problem,correct,note\n" + rows + b"s,p,1,\xff\n" + rows
    assert read(content).table.student.nunique() == 2
    assert set(values(content, "student", encoding="utf-8")) == {"José", "s"}
    late = b"student,problem,correct\n" + b"s,p,1\n" * 200 + "José,p,1\n".encode("cp1252")
    assert values(late, "student")[-1] == "José"
