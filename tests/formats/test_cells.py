import csv
import io
import itertools
import random
import subprocess
import sys

import pandas as pd
import pytest

from kt_plugin.formats import cells
from tests.formats.files import read, values

AWKWARD = [
    *(
        "=1+1",
        "+1",
        "-1",
        "@a",
        "'x",
        "'=x",
        "''",
        "'",
        " a",
        "a ",
        "a",
        "A",
        "a '",
        "\ta",
        "a\r",
        "a\r\nb",
        "a\nb",
        " ",
    ),
    *(
        '"',
        'say "hi"',
        "a,b",
        "a;b",
        "NA",
        "nan",
        "007",
        "7",
        "7.0",
        "1e5",
        "\xe9",
        "e\u0301",
        "a\xa0b",
        "a b",
        "Total",
    ),
]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1"])
def test_a_formula_is_made_inert(text):
    assert cells.escape(text) == "'" + text


@pytest.mark.parametrize("text", ["", "O'Neil", "'x", "a=b", "007", "Zoë Müller", "a~~b"])
def test_ordinary_text_is_left_alone(text):
    assert cells.escape(text) == cells.unescape(text) == cells.read(text) == text


def test_every_short_string_comes_back_exactly():
    for length in range(6):
        texts = ["".join(each) for each in itertools.product("'= e\u0301~\xa0", repeat=length)]
        escaped = [cells.escape(text) for text in texts]
        assert [cells.unescape(cell) for cell in escaped] == cells.read_all(escaped) == texts


def test_differences_that_nobody_can_see_do_not_split_a_typed_key():
    text = "student,skills,correct\nRen\xe9e B,a~~b,1\n Rene\u0301e\xa0B ,a ~~ b~~a~~,0\n"
    assert values(text, "student", "skills") == [["Ren\xe9e B", "a~~b"]] * 2


def test_an_export_reads_back_exactly(small_batches):
    pick = random.Random(1).choice
    # No door stores a blank key, so no export has one.
    keys = [key for key in AWKWARD if key.strip()]
    attempts = [
        {
            "student": student,
            "problem": pick([*keys, ""]),
            "skills": "~~".join(dict.fromkeys([pick(keys), pick(keys)])),
            "student_name": pick(AWKWARD),
            "event_id": pick([student, ""]),
            "score": pick([0.0, 1 / 3, 1.0, 1e-07]),
            "timestamp": pick([None, pd.Timestamp("2026-03-14T09:00:00.000001Z"), pd.Timestamp("2026-01-02T00:00Z")]),
            "duration": pick([None, 0.0, 1.234, 0.1 + 0.2, 1e9]),
            "attempt_number": pick([None, 1, 2]),
            "hints": pick([None, 0, 3]),
        }
        for student in keys
    ]
    export = io.StringIO()
    writer = csv.DictWriter(export, [*attempts[0], "correct"])
    writer.writeheader()
    for attempt in attempts:
        row = {name: cells.escape(value) if isinstance(value, str) else value for name, value in attempt.items()}
        time = attempt["timestamp"] and attempt["timestamp"].isoformat()
        writer.writerow(row | {"timestamp": time, "correct": int(attempt["score"] == 1)})

    table = read(export.getvalue(), zone="Asia/Tokyo").table
    unknown = {"attempt_number": 0, "hints": -1}
    for name in attempts[0]:
        found = [None if pd.isna(value) or value == unknown.get(name) else value for value in table[name]]
        assert found == [attempt[name] for attempt in attempts], name


def test_what_a_web_process_uses_needs_only_the_standard_library():
    modules = ", ".join(f"kt_plugin.formats.{name}" for name in ("cells", "options", "qmatrix_rows", "report"))
    code = f"import sys, {modules}; print(sorted({{'numpy', 'pandas', 'django'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
