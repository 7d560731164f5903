import pytest

from kt_plugin.models import ErrorScore, Flag
from tests.classes import answer


@pytest.fixture
def slip(teacher):
    answer("000", student="other")
    return answer("1" * 12 + "011")[12]


def test_a_flag_comes_with_its_reason_and_the_three_scores(teacher, slip):
    ErrorScore.objects.filter(pk=slip.pk).update(ml_slip=0.25, bkfc=0.75)
    (flag,) = teacher.rows("flags/", course="c", student="s", skill="add", kind="slip")
    assert flag == teacher.get(f"flags/{slip.pk}/")
    assert (flag["reason"], flag["earlier"], flag["problem"]) == (slip.flag.reason, 12, "add-12")
    assert (flag["contextual_slip"], flag["ml_slip"], flag["bkfc"]) == (slip.error_score.contextual_slip, 0.25, 0.75)
    assert teacher.rows("flags/", kind="rushed") == teacher.rows("flags/", course="c", student="other") == []


def test_a_verdict_is_given_replaced_and_withdrawn(teacher, slip):
    url = f"verdicts/{slip.pk}/"
    teacher.expect(200, "put", url, {"decision": "confirmed"})
    verdict = teacher.expect(200, "put", url, {"decision": "dismissed", "note": "A typo in the key."})
    assert (verdict["given_by"], verdict["reason"], verdict["note"]) == (
        "teacher",
        slip.flag.reason,
        "A typo in the key.",
    )
    assert [len(teacher.rows("flags/", verdict=word)) for word in ("confirmed", "dismissed", "none")] == [0, 1, 0]
    teacher.expect(204, "delete", url)
    assert teacher.rows("flags/", verdict="none")[0]["verdict"] is None
    teacher.expect(404, "put", f"verdicts/{slip.pk + 1}/", {"decision": "confirmed"})


def test_a_verdict_outlasts_its_flag_and_its_author(teacher, instructor, slip):
    colleague = instructor("colleague", "c")
    verdict = colleague.expect(200, "put", f"verdicts/{slip.pk}/", {"decision": "confirmed"})
    Flag.objects.all().delete()
    colleague.user.delete()
    assert teacher.rows("verdicts/", course="c", student="s", decision="confirmed") == [{**verdict, "given_by": None}]


def test_rates_count_flagged_errors_beside_the_classs(teacher, slip):
    def rates(kind, name):
        rows = teacher.rows(f"flags/rates/{kind}/", course="c", limit=1)
        return [(row[name], row["flagged"], row["errors"], row["class_rate"], row["stands_out"]) for row in rows]

    assert rates("students", "student") == [("other", 0, 3, 0.25, False), ("s", 1, 1, 0.25, False)]
    assert rates("skills", "skill") == [("add", 1, 4, 0.25, False)]
    assert "without the time" in teacher.get("flags/rates/skills/", course="c")["no_rushed_flags"]
