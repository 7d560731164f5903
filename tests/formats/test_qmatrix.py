import csv
import io

import pytest

from kt_plugin.formats.options import ReadOptions
from kt_plugin.formats.qmatrix import read_qmatrix
from kt_plugin.formats.qmatrix_rows import long_rows, wide_rows
from kt_plugin.formats.report import BadRows
from tests.formats.files import upload, workbook


@pytest.mark.parametrize(
    "content",
    [
        "problem,skill\n007,a\n7,b\n007,b\n007,a\n",
        "Tags\nQuestion;Skills;Notes\n007;a~~b;hard\n7;b;\n",
        "item,a,b\n007,1,x\n7,,TRUE\n",
        workbook(Tags=[["problem", "a", "b"], ["007", 1, 1], [7, 0, 1]]),
    ],
    ids=["long", "joined", "wide", "excel"],
)
def test_long_and_wide_files_give_the_same_tags(content):
    assert read_qmatrix(upload(content)).tags == {"007": ("a", "b"), "7": ("b",)}


@pytest.mark.parametrize("rows", [long_rows, wide_rows])
def test_what_is_written_reads_back(rows):
    tags = {"=1+1": ["-x", "a, b"], " p": ["A", "a", "problem", "skill"], "untagged": []}
    written = io.StringIO()
    csv.writer(written).writerows(rows(tags, {"=1+1": "@sum"}))
    matrix = read_qmatrix(upload(written.getvalue()))
    assert {problem: list(matrix.updated(problem, [])) for problem in tags} == tags
    assert matrix.titles == {"=1+1": "@sum"}
    assert "\n=" not in written.getvalue()


def test_a_list_replaces_and_a_grid_keeps_the_skills_that_it_has_no_column_for():
    long = read_qmatrix(upload("problem,skill\np,new\nq,\n"))
    assert [long.updated(problem, ["old"]) for problem in "pqr"] == [("new",), (), ("old",)]
    wide = read_qmatrix(upload("problem,a,b\np,0,1\n"))
    assert wide.updated("p", ["a", "old"]) == ("old", "b")


def test_a_column_of_names_is_not_taken_for_a_skill():
    text = "problem,about\np,ratio\n"
    with pytest.raises(BadRows, match=r"Line 2, column “about”.*name it skill"):
        read_qmatrix(upload(text))
    assert read_qmatrix(upload(text), ReadOptions(mapping={"skills": "about"})).tags == {"p": ("ratio",)}


def test_too_many_skills_are_refused():
    with pytest.raises(BadRows, match=r"Line 52.*at most 50"):
        read_qmatrix(upload("problem,skill\n" + "".join(f"p,k{number}\n" for number in range(51))))
