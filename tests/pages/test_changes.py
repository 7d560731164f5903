"""What changed, questions at fault, quizzes, sections, and any of it as of a date."""

import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup

from kt_plugin import api
from kt_plugin.models import Attempt, Problem, Skill
from kt_plugin.pages.dates import DATED_PAGES
from tests.classes import START, answer, export
from tests.importing.files import load, plain, sheet
from tests.pages.browsing import body, routes, words
from tests.quizzes import FIRST_DAY, MISKEYED, TURN, load_term, term_rows

EVE = TURN - timedelta(days=1)


@pytest.fixture
def term(teacher):
    load_term()
    return Problem.objects.get(key=MISKEYED).pk


def skill(key):
    return Skill.objects.get(key=key).pk


def test_the_overview_names_the_fall_the_reteach_and_the_suspect_question(teacher, term):
    said = teacher.reads()
    changed = said.partition("What changed since")[2].partition("New flags")[0]
    assert "s00 Slipping" in changed
    assert re.search(r"ratio Rose The class's mean mark went from \d+% to \d+% on Feb. 6, 2026", changed)
    assert "area" not in changed
    assert "may be at fault" in said
    assert "latest quiz: Week 8" in said
    assert "s00" not in teacher.reads("?hide=1") + teacher.reads("changes/") + str(teacher.downloads("changes/?csv=1"))


def test_a_skills_page_says_whether_a_reteach_worked(teacher, term):
    marks = [row for row in term_rows() if row[3] == "ratio"]
    before, after = (sum(row[4] for row in half) / len(half) for half in (marks[:240], marks[240:]))
    said = teacher.reads(f"skills/{skill('ratio')}/")
    assert f"Mean mark before Feb. 6, 2026 {before:.0%}" in said
    assert f"Mean mark after it {after:.0%}" in said
    assert "A clear rise." in said
    assert "No clear change." in teacher.reads(f"skills/{skill('area')}/?from={TURN}")
    assert "No clear change." in teacher.reads(f"skills/{skill('ratio')}/?at={EVE}")


def weekly(levels, same_questions=False):
    """Twenty students, of whom this share get each of a week's four questions right."""
    return [
        [
            f"s{n}",
            "Test" if same_questions else f"Week {week}",
            f"Q{q}",
            "ratio",
            int((n + 5 * q) % 20 < 20 * level),
            day,
            "",
        ]
        for week, level in enumerate(levels)
        for day in [f"{FIRST_DAY + timedelta(weeks=week)} 09:00"]
        for q in range(1, 5)
        for n in range(20)
    ]


def test_a_resit_of_the_same_quiz_shows_a_reteach(teacher):
    load_term(rows=weekly([0.35, 0.85], same_questions=True))
    assert "went from 35% to 85% on Jan. 16, 2026" in teacher.reads("changes/")


def test_an_older_change_neither_hides_a_new_one_nor_passes_for_one(teacher):
    load_term(rows=weekly([0.25] * 5 + [0.85] * 8 + [0.3] * 3))
    assert "ratio Fell The class's mean mark went from 85% to 30% on April 10, 2026" in teacher.reads("changes/")
    load_term("steady", weekly([0.3] * 5 + [0.85] * 11))
    api.add_instructor(course="steady", user=teacher.user)
    steady = Skill.objects.get(curriculum__key="steady")
    page = f"/kt/courses/{steady.curriculum.courses.get().pk}/skills/{steady.pk}/"
    assert "before Feb. 13, 2026 30%" in teacher.reads(page)
    assert "No clear change." in teacher.reads(f"{page}?from=2026-04-10")


def test_one_late_answer_does_not_move_what_is_recent(teacher, term):
    answer("1", student="s05", skills=["area"], timestamp=START + timedelta(weeks=12))
    assert "since Feb. 3, 2026 All changes s00 Slipping" in teacher.reads()


def test_a_quiz_may_have_named_questions_or_no_date(teacher):
    load(sheet(ann="10", bo="11"), quiz="Undated")
    load_term(rows=[[*row[:2], f"item {row[2]}x", *row[3:]] for row in term_rows(students=3, weeks=2)])
    assert "latest quiz: Week 2" in teacher.reads()
    assert re.search(r"Week 2 .* Week 1 .* Undated", teacher.reads("quizzes/"))


def test_one_click_sets_a_question_aside_and_one_brings_it_back(teacher):
    load_term(rows=term_rows(weeks=2))
    problem, before = Problem.objects.get(key=MISKEYED).pk, export("mastery")
    assert re.search(
        r"A suspect question drives this. The mean mark is 5\d%, but [67]\d% on the others", teacher.reads()
    )
    assert "check the key" in teacher.reads("problems/?show=suspect")
    assert re.search(r"Common wrong answers C \d+ students", teacher.reads(f"problems/{problem}/"))

    assert "is set aside" in teacher.posts(f"problems/{problem}/aside/", aside="1")
    assert export("mastery") != before
    assert "suspect question" not in teacher.reads()
    assert MISKEYED in teacher.reads("problems/?show=aside")
    assert "Set aside, not counted" in teacher.reads(f"students/{teacher.student('s01').pk}/answers/")
    assert "counts again" in teacher.posts(f"problems/{problem}/aside/", aside="")
    assert export("mastery") == before


def test_a_question_of_shared_content_is_not_one_sections_to_set_aside(teacher, term):
    load_term("other", term_rows(students=3), curriculum="c")
    assert "You cannot set this question aside. Other people's courses" in teacher.reads(f"problems/{term}/")
    assert not any("/aside/" in teacher.html(page) for page in ("problems/?show=suspect", f"quizzes/{term}/"))
    assert teacher.client.post(teacher.url(f"problems/{term}/aside/"), {"aside": "1"}).status_code == 403
    assert not Problem.objects.filter(set_aside=True).exists()


def test_a_quiz_has_its_questions_skills_students_and_absentees(teacher):
    rows = [row for row in term_rows(weeks=2) if row[:2] != ["s05", "Week 2"]]
    load_term(rows=rows)
    problem, sat = Problem.objects.get(key=MISKEYED).pk, [row for row in rows if row[1] == "Week 2"]
    mean = sum(row[4] for row in sat) / len(sat)
    assert f"Week 2 Jan. 16, 2026 8 232 {mean:.0%} Week 1" in teacher.reads("quizzes/")
    said = teacher.reads(f"quizzes/{problem}/")
    assert f"8 questions · 29 students sat it · mean mark {mean:.0%}" in said
    assert "Did not sit it 1 student s05" in said
    assert "check the key" in said
    teacher.posts(f"problems/{problem}/aside/", aside="1")
    marks = {row["student"]: float(row["mean_score"]) for row in teacher.downloads(f"quizzes/{problem}/?csv=1")}
    counted = {who: sum(row[4] for row in sat if row[0] == who and row[2] != "Q3") / 7 for who, *_rest in sat}
    assert marks == pytest.approx(counted, abs=1e-4)


def test_sections_are_the_viewers_own_and_equal_each_ones_export(teacher, term):
    assert "Compare sections" not in teacher.reads()
    for key, lift in {"strong": 2, "foreign": 0}.items():
        load_term(key, term_rows(seed=1, lift=lift), curriculum="c")
    api.add_instructor(course="strong", user=teacher.user)
    assert "Compare sections" in teacher.reads()
    rows = teacher.downloads("sections/?csv=1")
    assert {(row["course"], row["skill"]): (row["started"], row["proficiency"]) for row in rows} == {
        (key, row["skill"]): (row["students"], row["proficiency"])
        for key in ("c", "strong")
        for row in export("skills", key)
    }
    page = BeautifulSoup(teacher.html("sections/"), "html.parser")
    assert "foreign" not in page.text
    assert [bool(cell.select("[role=img]")) for cell in page.select("tbody tr")[0].select("td")] == [True, False]


def test_every_page_as_of_a_date_reads_as_it_does_on_the_cut_log_and_its_links_keep_the_date(teacher, term):
    student = teacher.student("s00").pk
    ids = {"skill": skill("ratio"), "problem": term, "quiz": term}
    urls = {
        route.name: route.url(course=teacher.course.pk, pk=ids.get(route.name, student), kind="mastery")
        for route in routes("/kt/")
        if route.name in DATED_PAGES
    }
    assert urls.keys() == DATED_PAGES
    dated = re.compile("|".join(re.sub(r"/\d+/", r"/\\d+/", url) + r"(\?|#|$)" for url in urls.values()))

    def shown(query):
        pages = {}
        for name, url in urls.items():
            page = BeautifulSoup(body(teacher.client.get(url + query)), "html.parser")
            for notice in page.select(".kt-notice:has(strong:-soup-contains('As of'))"):
                notice.decompose()
            for link in page.select("a[href]") if query else ():
                assert f"at={EVE}" in link["href"] or not (dated.match(link["href"]) or link["href"][0] == "?"), link
            for form in page.select(".kt form:not([method])") if query else ():
                assert form.select_one("[name=at]")["value"] == str(EVE), name
            # What to do next is today's business.
            for part in page.select(".kt-today"):
                part.decompose()
            pages[name] = words(str(page)).replace(" Progress summary, Feb. 5, 2026", "").replace(f" {today}", "")
        return pages

    today = re.search(r"Progress summary, .*?\d{4}", teacher.reads(urls["summary"]))[0]
    assert "As of Feb. 5, 2026." in teacher.reads(f"grid/?at={EVE}")
    then = shown(f"?at={EVE}")
    Attempt.objects.filter(timestamp__date__gt=EVE).delete()
    for name, said in shown("").items():
        assert then[name] == said, name


def test_a_date_that_cannot_be_used_is_refused_with_the_reason(teacher):
    load(plain("ann,p1,1"))
    for given, reason in {"2026-03-02": "have no dates", "soon": "must be a date such as"}.items():
        response = teacher.client.get(teacher.url(f"grid/?at={given}"))
        assert (response.status_code, reason in words(body(response))) == (400, True)
    assert "once there are answers with dates" in teacher.reads("changes/")
    assert "No quizzes yet" in teacher.reads("quizzes/")
