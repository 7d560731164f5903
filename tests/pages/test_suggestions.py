"""The page of suggested skills."""

from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kt_plugin import api
from kt_plugin.models import HostFact, Skill
from kt_plugin.services.courses import ensure_course
from tests.reports.test_suggestions import add, name_skills

PAGE, ACCEPT = "problems/suggestions/", "problems/suggestions/accept/"


def offers(teacher):
    """For each listed problem's id, the labels of its buttons."""
    forms = BeautifulSoup(teacher.html(PAGE), "html.parser").select(".kt-suggestions form")
    return {int(form.select_one("[name=problem]")["value"]): [b.text for b in form.select("button")] for form in forms}


def tags(problem):
    return sorted(problem.skills.values_list("key", flat=True))


def test_one_click_tags_a_problem_and_its_answers_count(teacher):
    area, *_rest = name_skills("Area of circles", "Area of squares", "Area of kites", "Area of fields")
    problem = add("Find the area of these circles")
    api.record_attempt(course="c", student="s", problem=problem, correct=True)
    assert all(teacher.url(PAGE) in teacher.html(path) for path in ("", "problems/"))
    (buttons,) = offers(teacher).values()
    assert (buttons[0], len(buttons), tags(problem)) == ("Area of circles", 3, [])
    said = teacher.posts(ACCEPT, problem=problem.pk, skill=area.pk)
    assert "now counts towards Area of circles" in said
    assert "No problem is waiting" in said
    assert list(api.mastery(course="c", student="s")) == ["k0"]


def test_the_page_says_why_there_is_no_suggestion(teacher):
    label, other = add("Q. 3"), add("Photosynthesis needs light")
    assert "There are no skills to suggest yet" in teacher.reads(PAGE)
    name_skills("Q")
    assert offers(teacher) == {label.pk: [], other.pk: []}
    said = teacher.reads(PAGE)
    assert all(
        text in said for text in ("No text to go by", "Make the question's text its title", "not like any skill")
    )


def test_a_stale_click_changes_nothing(teacher):
    area, gone = name_skills("Area", "Gone")
    problem = add("Find the area")
    Skill.objects.filter(pk=gone.pk).delete()
    add("Foreign", "foreign", course="other")
    for skill in (gone.pk, Skill.objects.get(key="foreign").pk, "x"):
        assert "Nothing was changed" in teacher.posts(ACCEPT, problem=problem.pk, skill=skill)
    api.tag_problem(course="c", problem=problem, skills=["a colleague's"])
    assert "has been tagged since" in teacher.posts(ACCEPT, problem=problem.pk, skill=area.pk)
    assert tags(problem) == ["a colleague's"]


def test_only_what_the_user_may_tag_is_listed_or_tagged(teacher, settings):
    (area,) = name_skills("Area")
    ensure_course("other", teacher.course.curriculum.key)
    own, shared, hosts = (add(f"Find the area of a {shape}") for shape in ("square", "circle", "kite"))
    for course, problem in [("c", own), ("c", hosts), ("other", shared)]:
        api.record_attempt(course=course, student="s", problem=problem, correct=True)
    settings.KT_PLUGIN = {"PROBLEMS": [{"model": "practice.Question", "key": "pk"}]}
    HostFact.objects.create(fact="problem.skills", record=hosts.pk)
    assert list(offers(teacher)) == [own.pk]
    assert "2 problems with no skill are not listed" in teacher.reads(PAGE)
    assert teacher.client.post(teacher.url(ACCEPT), {"problem": shared.pk, "skill": area.pk}).status_code == 403
    assert "comes from your learning platform" in teacher.posts(ACCEPT, problem=hosts.pk, skill=area.pk)
    assert tags(shared) == tags(hosts) == []


def test_the_number_of_queries_is_fixed(teacher):
    counts = []
    for more in (1, 30):
        for number in range(more):
            add(f"Find the area of shape {number}", f"skill {number}")
            add(f"Find the volume of shape {number}")
        with CaptureQueriesContext(connection) as queries:
            teacher.html(PAGE)
        counts.append(len(queries))
    assert counts[0] == counts[1]
