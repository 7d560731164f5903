from kt_plugin import api
from tests.reports.test_suggestions import add


def test_suggestions_are_the_python_apis(teacher):
    add("Find the area of a square", "area")
    add("Find the area of a circle", key="new")
    (best,) = api.suggest_skills("c", "new")
    found = teacher.get("suggestions/", course="c", problem="new")
    assert found == {"results": [{"skill": "area", "skill_title": "area", "score": best.score}]}
    asked = [{"problem": "nope"}, {}, {"problem": "new", "count": 21}]
    assert [teacher.send("get", "suggestions/", None, course="c", **each).status_code for each in asked] == [
        404,
        400,
        400,
    ]
