import numpy as np
import pytest

from kt_plugin.engine.log import UNTAGGED, find, in_order, stable_order

from .builders import answers_of, catalog_of

NAN = np.nan


def test_answers_sort_by_student_then_time_then_arrival():
    answers = answers_of("1111", student=[9, 2, 2, 2], time=[1, 50, 10, 10])
    assert in_order(answers)["id"].tolist() == [2, 3, 1, 0]


def test_an_undated_answer_sorts_at_the_latest_time_that_arrived_before_it():
    answers = answers_of("111111", time=[NAN, 50, 10, NAN, 20, 60])
    assert in_order(answers)["id"].tolist() == [0, 2, 4, 1, 3, 5]


@pytest.mark.parametrize("seed", range(10))
def test_the_order_is_that_of_sorting_one_answer_at_a_time(seed):
    random = np.random.default_rng(seed)
    answers = answers_of("1" * 60, student=random.integers(-2, 2, 60), time=random.choice([NAN, 1, 2, 3, 4, 5], 60))
    latest, keys = {}, []
    for student, time, arrival in answers[["student", "time", "id"]].tolist():
        latest[student] = np.fmax(latest.get(student, -np.inf), time)
        keys.append((student, latest[student] if np.isnan(time) else time, arrival))
    assert in_order(random.permutation(answers))["id"].tolist() == [key[2] for key in sorted(keys)]


def test_a_catalog_sorts_tags_drops_repeats_and_gives_untagged_problems_a_stand_in():
    catalog = catalog_of({7: [3, 1, 3], 2: []})
    tags = catalog.tags.take(catalog.rows(np.array([7, 2, 7])))
    assert (tags.skills.tolist(), tags.sizes.tolist()) == ([1, 3, UNTAGGED, 1, 3], [2, 1, 2])


def test_a_problem_outside_the_catalog_is_named():
    with pytest.raises(KeyError, match="Problem 5"):
        catalog_of({7: [1]}).rows(np.array([7, 5]))


@pytest.mark.parametrize("count", [10, 3000])
@pytest.mark.parametrize("stride", [1, 2**55])
def test_look_ups_and_sorts_hold_for_few_or_many_ids_close_together_or_far_apart(count, stride):
    random = np.random.default_rng(0)
    known, ids = np.arange(-20, 20, 3) * stride, np.append(random.integers(-40, 40, count) * stride, UNTAGGED)
    rows = {key: row for row, key in enumerate(known.tolist())}
    assert find(known, ids).tolist() == [rows.get(key, len(known)) for key in ids.tolist()]
    owners = random.integers(0, 5, count)
    assert stable_order(owners, ids[:-1]).tolist() == sorted(range(count), key=lambda row: (owners[row], ids[row]))
