import math
from datetime import timedelta

import numpy as np
import pytest

from kt_plugin import api
from kt_plugin.engine.replay import advance
from kt_plugin.engine.simulate import simulate
from kt_plugin.models import Attempt, Problem, Student, StudentState
from kt_plugin.models.log import as_answers, catalog_for, read_stored
from kt_plugin.models.versions import load_model
from tests.classes import START, answer, assert_equals_replay, run, simulated_course

pytestmark = pytest.mark.usefixtures("live")

SHAPE = {"skills": 4, "multi_skill_share": 0.3, "difficulty_spread": 1.5}


@pytest.fixture
def trained():
    course = simulated_course(students=40, **SHAPE)
    run("kt_train")
    course.curriculum.refresh_from_db()
    return course


def test_the_prediction_before_an_answer_is_the_one_served_and_the_one_that_evaluation_scores(trained):
    log = simulate(students=1, answers_per_skill=6, retry_share=0, seed=5, **SHAPE | {"skills": 5}).log
    predicted, served = [], []
    for row in log.itertuples():
        about = {"course": "c", "student": "newcomer", "problem": row.problem, "skills": row.skills}
        at = row.timestamp.to_pydatetime()
        predicted.append(api.predict(**about, at=at))
        answered = {"correct": row.correct, "timestamp": at, "duration": row.duration, "attempt_number": 1}
        served.append(api.record_attempt(**about, **answered).probability)

    stored = read_stored([Student.objects.get(key="newcomer").pk])
    model = load_model(trained.curriculum.active_version_id)
    trace = advance(model, catalog_for(stored), as_answers(stored), compiled=True).trace
    assert served == pytest.approx(trace["probability"].tolist(), abs=1e-9)
    for name in ("probability", "bkt", "pfa", "eikt"):
        assert [getattr(each, name) for each in predicted] == pytest.approx(trace[name].tolist(), abs=1e-9)


def test_a_whole_course_in_one_call_equals_one_prediction_at_a_time(trained):
    problems = list(Problem.objects.values_list("key", flat=True)[:3])
    by_problem, by_skill = api.predict_many(course="c", problems=problems, at=START), api.predict_many(course="c")

    assert (by_problem.probability.shape, by_skill.probability.shape) == ((40, 3), (40, 4))
    for cell in list(by_problem)[::17]:
        alone = api.predict(course="c", student=cell.student, problem=cell.problem, at=START)
        assert cell.probability == pytest.approx(alone.probability)
    for cell in list(by_skill)[::17]:
        alone = api.predict(course="c", student=cell.student, skill=cell.skill)
        assert cell.probability == pytest.approx(alone.probability)


def test_reasons_sum_to_the_prediction_in_log_odds_and_in_points(trained):
    def logit(chance):
        return math.log(chance / (1 - chance))

    for prediction in list(api.predict_many(course="c", problems=Problem.objects.all()[:4]))[::7]:
        why = prediction.explanation
        assert why.base_rate + sum(part.change for part in why.contributions) == pytest.approx(prediction.probability)
        total = why.base_log_odds + sum(part.log_odds for part in why.contributions)
        assert total == pytest.approx(logit(prediction.probability))
        assert why.eikt_base_log_odds + sum(part.log_odds for part in why.eikt) == pytest.approx(logit(prediction.eikt))


def test_the_reasons_tell_a_weak_record_from_a_strong_one():
    answer("000000", student="weak"), answer("111111", student="strong")
    for student, words in (("weak", "against them"), ("strong", "in their favour")):
        why = api.predict(course="c", student=student, skill="add").explanation
        assert words in why.contributions[0].sentence


def test_what_has_not_been_met_gets_a_provisional_default_and_is_not_stored(trained):
    for about in ({"problem": "new"}, {"skill": "new"}, {"problem": "new", "skills": ["skill-01", "new"]}):
        prediction = api.predict(course="c", student="new", **about)
        assert prediction.provisional
        assert 0.2 < prediction.probability < 0.9
    assert not Student.objects.filter(key="new").exists()
    with pytest.raises(api.NotFound, match='no course "typo"'):
        api.predict(course="typo", student="s", skill="add")


def test_recommendations_come_from_unmastered_skills_near_the_target(trained):
    answer("1" * 8, student="new", skills=["skill-01"])
    answer("0101", student="new", skills=["skill-02"], start=10)
    chances = {}
    for target in (0.3, 0.8):
        chosen = api.recommend(course="c", student="new", target=target, at=START + timedelta(days=1))
        assert len({each.problem for each in chosen}) == 5
        assert "skill-01" not in {each.skill for each in chosen}
        chances[target] = np.mean([each.prediction.probability for each in chosen])
    assert chances[0.3] < chances[0.8] - 0.15


def test_a_problem_answered_just_now_is_not_recommended():
    answer("00")
    api.record_attempt(course="c", student="s", problem="add-0", correct=False)
    assert [each.problem for each in api.recommend(course="c", student="s")] == ["add-1"]

    Attempt.objects.update(timestamp=START - timedelta(days=1))
    assert len(api.recommend(course="c", student="s")) == 2


def test_an_empty_course_has_nothing_to_predict_or_recommend():
    api.create_course(course="c")
    assert (list(api.predict_many(course="c")), api.recommend(course="c", student="s")) == ([], [])


def test_one_key_where_a_list_belongs_is_refused():
    answer("1")
    with pytest.raises(api.InvalidInput, match="students must be a list"):
        api.predict_many(course="c", students="s-01")


def test_a_damaged_state_gives_the_same_prediction_and_the_next_answer_repairs_it():
    answer("1101")
    before = api.predict(course="c", student="s", skill="add")
    StudentState.objects.update(memory=b"not a state")
    assert api.predict(course="c", student="s", skill="add") == before
    answer("1", start=9)
    assert_equals_replay()
