import pytest

from kt_plugin.formats.logs import read_log


@pytest.mark.parametrize(
    ("name", "layout", "attempts", "right", "with_several_skills"),
    [
        ("assistments-250-students.csv", "assistments", 15_882, 10_644, 2_816),
        ("moodle-grades.csv", "moodle", 3_529, 2_483, 0),
        ("canvas-student-analysis.csv", "canvas", 5, 3, 0),
        ("datashop-student-step.txt", "datashop-steps", 4, 2, 1),
        ("datashop-transactions.txt", "datashop-transactions", 3, 1, 3),
        ("kdd-cup.txt", "kdd-cup", 2, 1, 1),
    ],
)
def test_each_export_gives_its_known_result(shared_data, name, layout, attempts, right, with_several_skills):
    log = read_log(shared_data / "exports" / name)
    found = (log.format, len(log.table), log.table.correct.sum(), log.table.skills.str.contains("~~").sum())
    assert found == (layout, attempts, right, with_several_skills)


def test_assistments_with_all_its_columns(shared_data):
    log = read_log(shared_data / "exports" / "assistments-all-columns.csv")
    table = log.table
    assert (len(table), table.correct.sum(), table.student.nunique()) == (1_143, 780, 15)
    assert log.report.left_out == {"scaffolding": 405}
    assert ((table.skills == "").sum(), table.skills.str.fullmatch(r"(Skill \d+(~~)?)+").sum()) == (6, 27)
