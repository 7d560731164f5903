from kt_plugin.models import Problem, Skill
from tests.classes import answer
from tests.maps import load_map, skill, stored_map
from tests.rest.conftest import faults


def test_a_map_is_built_and_read_back(teacher):
    teacher.post("units/", {"course": "c", "key": "u2"})
    first = teacher.post("units/", {"course": "c", "key": "u1", "title": "One", "position": 1})
    teacher.post("skills/", {"course": "c", "key": "a", "unit": "u1"})
    teacher.post("skills/", {"course": "c", "key": "b", "unit": "u1", "position": 1, "prerequisites": ["a"]})
    teacher.post("skills/", {"course": "c", "key": "z"})
    rows = [(row["key"], row["unit"], row["position"], row["prerequisites"]) for row in teacher.rows("skills/")]
    assert rows == [("a", "u1", 2, []), ("b", "u1", 1, ["a"]), ("z", None, None, [])]
    assert [(row["key"], row["position"]) for row in teacher.rows("units/", course="c")] == [("u2", 2), ("u1", 1)]
    assert len(teacher.rows("skills/", unit="u1")) == 2

    assert teacher.patch(f"skills/{skill('b').pk}/", {"unit": None})["prerequisites"] == ["a"]
    assert teacher.patch(f"units/{first['id']}/", {"position": 99, "title": "Last"})["position"] == 2
    assert stored_map() == "Last:a :b<a"
    teacher.expect(204, "delete", f"units/{first['id']}/")
    assert stored_map() == ":b<a :a"


def test_a_refusal_names_its_field_and_stores_nothing(teacher):
    load_map(), load_map("skill,unit\nforeign,Theirs\n", "other")
    before = stored_map()
    for field, value in (
        *(("prerequisites", each) for each in (["d"], ["foreign"], "b", [None], ["b"] * 51)),
        *(("unit", each) for each in ("Theirs", "", [])),
        ("position", 0),
    ):
        body = {"title": "New", "unit": "Two", field: value}
        assert faults(teacher.patch(f"skills/{skill('a').pk}/", body, 400)) == [(None, field)]
    teacher.post("skills/", {"course": "c", "key": "new", "prerequisites": ["new"]}, 400)
    teacher.post("units/", {"course": "c", "key": "One"}, 409)
    assert (stored_map(), skill("a").title, Skill.objects.count()) == (before, "", 5)


def test_a_problem_is_set_aside_and_brought_back(teacher):
    path = f"problems/{answer('1')[0].problem_id}/"
    assert teacher.get(path)["set_aside"] is False
    for value in (True, False):
        assert teacher.patch(path, {"set_aside": value})["set_aside"] is Problem.objects.get().set_aside is value
