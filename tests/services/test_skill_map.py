"""The map's rules, and what becomes of it when content is merged, deleted or moved."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, permutations, product

import pytest
from django.db import connection

from kt_plugin import api, limits
from kt_plugin.models import Course, Problem, Unit
from kt_plugin.services import courses, tidying
from kt_plugin.services.skill_map import circle_in, editing
from tests.classes import answer
from tests.maps import load_map, skill, stored_map

pytestmark = pytest.mark.usefixtures("live")
LOADED = "One:a One:b<a Two:c<b Two:d<a<c"


def test_a_circle_is_found_just_where_no_order_of_teaching_exists():
    pairs = list(product(range(3), repeat=2))
    for chosen in product((0, 1), repeat=len(pairs)):
        links = [pair for pair, is_in in zip(pairs, chosen, strict=True) if is_in]
        circle = circle_in({at: {needed for later, needed in links if later == at} for at in range(3)})
        assert bool(circle) != any(
            all(at[later] > at[needed] for later, needed in links) for at in permutations(range(3))
        )
        assert all(step in links for step in pairwise(circle))


def test_a_circle_is_named_and_nothing_of_that_change_is_stored():
    load_map()
    with pytest.raises(api.InvalidInput, match="“a” needs “c”, which needs “b”, which needs “a”"):
        load_map("skill,unit,prerequisites\nnew,Three,\na,Three,c\n")
    assert (stored_map(), Unit.objects.count()) == (LOADED, 2)


def test_nothing_of_another_curriculum_can_be_linked():
    load_map(), load_map(course="other")
    own, foreign = skill("a"), skill("a", "other")
    for change in (
        lambda draft: draft.set_prerequisites(own.pk, [foreign.pk]),
        lambda draft: draft.put([own.pk], foreign.unit_id),
        lambda draft: draft.put([foreign.pk], own.unit_id),
        lambda draft: draft.delete_unit(foreign.unit_id),
    ):
        with pytest.raises(api.NotFound), editing(own.curriculum_id) as draft:
            change(draft)
    assert stored_map() == stored_map("other") == LOADED


@pytest.mark.parametrize("limit", ["UNITS", "PREREQUISITES_PER_SKILL", "PREREQUISITES"])
def test_each_limit_is_stated(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(api.InvalidInput, match="at most 1 "):
        load_map()
    assert not Course.objects.exists()


def test_two_changes_at_once_cannot_make_a_circle_between_them():
    load_map("skill,unit\na,One\nb,One\n")

    def link(row):
        try:
            return bool(load_map(f"skill,prerequisites\n{row}\n"))
        except api.InvalidInput:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(link, ["a,b", "b,a"])) == [False, True]


@pytest.mark.parametrize(
    ("duplicate", "into", "left"),
    [
        ("b", "a", "One:a Two:c<a Two:d<a<c"),
        ("a", "c", "One:b Two:c<b Two:d<c"),
        ("d", "a", "One:a One:b<a Two:c<b"),
        ("b", "loose", "One:a One:loose<a Two:c<loose Two:d<a<c"),
    ],
)
def test_a_merge_keeps_the_links_that_make_no_circle(duplicate, into, left):
    load_map(), answer("1", skills=["loose"])
    tidying.merge_skills(skill(duplicate), skill(into))
    assert stored_map() == left


def test_deleting_a_skill_closes_the_gap():
    load_map()
    tidying.delete_skill(skill("c"))
    assert (stored_map(), skill("d").position) == ("One:a One:b<a Two:d<a<b", 1)


def test_a_course_takes_its_map_and_what_is_set_aside_to_content_of_its_own():
    load_map(), answer("1", skills=["b"])
    Problem.objects.update(set_aside=True)
    api.create_course(course="beside", curriculum="c")
    courses.move_course(Course.objects.get(key="c"), courses.new_curriculum("own"), copy_all=True)
    assert stored_map() == stored_map("beside") == LOADED
    assert Problem.objects.get(curriculum__key="own").set_aside


def test_the_map_that_a_course_joins_stays_and_its_gaps_are_filled():
    load_map(), load_map("skill,unit,prerequisites\nb,Two,\na,Two,b\n", "other")
    api.move_course(course="c", curriculum="other")
    assert stored_map() == "Two:b Two:a<b Two:c<b Two:d<a<c"
    assert Unit.objects.filter(curriculum__key="other").count() == 1


def test_from_shared_content_only_the_answered_part_of_the_map_comes_along():
    load_map(), answer("1", skills=["a", "b"])
    api.create_course(course="beside", curriculum="c"), api.create_course(course="other")
    api.move_course(course="c", curriculum="other")
    assert stored_map() == "One:a One:b<a"
