import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from kt_plugin.engine import proficiency
from kt_plugin.engine.fitting.proficiency import BEST_OUTLOOK
from kt_plugin.engine.foresight import SHARES, Foresight
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import PROGRESS
from kt_plugin.engine.training import evidence, fit

from .builders import MIXED, MIXED_FACTS, answers_of, assert_same_records, catalog_of, mixed_log, mixed_model

ONE_SKILL = catalog_of({problem: [5] for problem in range(60)})


def progress(model, catalog, answers):
    return np.concatenate([state.progress() for state in advance(model, catalog, answers).states.values()])


def test_one_right_answer_on_the_default_weights_by_hand():
    expected = expit(0.4)
    step = (1 - expected) / (1 + expected * (1 - expected) * (0.5 + 0.8))
    known = 0.4 * 0.9 / (0.4 * 0.9 + 0.6 * 0.2)
    mastery, early, share = known + (1 - known) * 0.15, 3 / 4, np.log(2 / 1)
    log_odds = -0.1 + 0.45 * early + 0.25 * share * (1 - early) + 0.25 * share / 11**2
    log_odds += 0.35 * logit(0.9 * mastery + 0.2 * (1 - mastery)) + 0.5 * 0.8 * step + (0.4 + 0.25 * early) * 0.5 * step
    log_odds += 0.4 * 0.1 * (1 - expected) + 0.1 * (1 - expected) / 4 + (0.35 + 0.25 * early) * 0.4
    margin = 1.645 * np.sqrt(0.2 + 0.8 * 6 / 7)
    (row,) = progress(Model.default(), ONE_SKILL, answers_of("1"))[
        ["proficiency_low", "proficiency", "proficiency_high"]
    ]
    assert row.item() == pytest.approx(expit([log_odds - margin, log_odds, log_odds + margin]), abs=1e-6)


@pytest.mark.parametrize("make", [Model.default, mixed_model])
def test_a_better_last_mark_never_lowers_proficiency_on_any_skill(make):
    for seed in range(20):
        answers = mixed_log(seed, students=1, length=5 + 2 * seed, partial_share=0.2)
        found = []
        for score in (0, 0.4, 0.8, 1):
            answers["score"][-1] = score
            found.append(progress(make(), MIXED, answers)["proficiency"])
        assert np.diff(found, axis=0).min() >= 0


def test_the_range_narrows_with_evidence():
    rows = [progress(Model.default(), ONE_SKILL, answers_of([0.6] * n, problem=range(n)))[0] for n in (1, 3, 10, 50)]
    assert (np.diff([row["proficiency_high"] - row["proficiency_low"] for row in rows]) < 0).all()


def lockstep(seed, chances, students=300):
    """Everyone answers the same problems in order, with these chances for an average student."""
    random = np.random.default_rng(seed)
    true = expit(logit(chances) + random.normal(0, 1, (students, 1)))
    who = {"student": np.arange(students).repeat(len(chances)), "problem": np.tile(range(len(chances)), students)}
    return answers_of((random.random(true.shape) < true).ravel(), **who), true


def test_the_range_holds_about_nine_true_levels_in_ten():
    model, (answers, true) = fit(ONE_SKILL, lockstep(0, [0.7] * 20)[0]), lockstep(1, [0.7] * 20)
    for known in (2, 6, 15):
        rows = progress(model, ONE_SKILL, answers[answers["problem"] < known])
        assert (
            0.85 <= ((rows["proficiency_low"] <= true[:, 0]) & (true[:, 0] <= rows["proficiency_high"])).mean() <= 0.97
        )


def test_harder_problems_ahead_lower_proficiency():
    chances = [0.9] * 5 + [0.4] * 5
    model, (answers, true) = fit(ONE_SKILL, lockstep(0, chances)[0]), lockstep(1, chances)
    assert progress(model, ONE_SKILL, answers[answers["problem"] < 5])["proficiency"].mean() == pytest.approx(
        true[:, 5].mean(), abs=0.06
    )


def test_a_class_that_was_taught_again_gets_credit_once():
    answers, true = lockstep(0, [0.3] * 5 + [0.8] * 5)
    model = fit(ONE_SKILL, answers)
    assert model.proficiency.outlooks["log_odds"].max() == BEST_OUTLOOK
    assert progress(model, ONE_SKILL, answers)["proficiency"].mean() == pytest.approx(true[:, -1].mean(), abs=0.1)


def test_pooling_corrects_early_estimates_by_the_marks_of_the_whole_group():
    answers, true = lockstep(0, [0.25] * 2, students=100)
    rows, groups = progress(Model.default(), ONE_SKILL, answers), np.zeros(100, int)
    (trained, empty), (untrained, _empty) = (
        proficiency.pooled(rows, groups, 2, np.full(100, flag)).T for flag in (False, True)
    )
    for level in (trained[0], untrained[0]):
        assert abs(level - true.mean()) < abs(rows["proficiency"].mean() - true.mean()) / 2
    assert untrained[1] < true.mean() < untrained[2] < untrained[1] + 0.35
    assert np.isnan(empty).all()


def test_the_test_of_statuses_equals_replaying_each_cut_on_its_own():
    model, answers = mixed_model(), mixed_log(4, students=12, length=50)
    answers = answers[evidence(MIXED, answers)]
    answers["attempt_number"] = 1
    cells, pairs = {}, []
    for student in np.unique(answers["student"]):
        theirs = answers[answers["student"] == student]
        for share in SHARES:
            cut = len(theirs) * round(10 * share) // 10
            for row in progress(model, MIXED, theirs[:cut]):
                later = [each for each in theirs[cut:] if row["skill"] in MIXED_FACTS[each["problem"]].skills][:5]
                if row["attempts"] >= 3 and later:
                    cells[later[0]["id"], row["skill"], row["proficiency"]] = row
                    pairs += [(each["score"], row["proficiency"], row["mastery"]) for each in later]
    found = Foresight.of(model, MIXED, answers, compiled=True)
    order = np.lexsort((found.rows["proficiency"], found.rows["skill"], found.later_ids))
    assert_same_records(found.rows[order], np.array([cells[key] for key in sorted(cells)]))
    right, by_proficiency, by_mastery = np.transpose(pairs)
    assert found.scores()["proficiency"]["auc"] == pytest.approx(roc_auc_score(right, by_proficiency))
    assert found.scores()["mastery"]["auc"] == pytest.approx(roc_auc_score(right, by_mastery))
    assert found.scores()["mastery"]["mastered_later_mark"] == pytest.approx(right[by_mastery >= 0.95].mean())


def class_rows(earlier, latest, proficiency, students=25):
    rows = np.zeros(students, PROGRESS)
    rows["attempts"], rows["total_score"] = 12, 8 * earlier + sum(latest)
    rows["recent_marks"][:, :4] = np.multiply(latest, 100)
    rows["proficiency"] = rows["proficiency_low"] = rows["proficiency_high"] = proficiency
    return rows


@pytest.mark.parametrize(
    ("earlier", "latest", "expected"),
    [
        (0.4, [0.8] * 4, 0.5 + 0.3 * (1 - (0.12**2 + 0.01) / 2 / 0.3**2)),
        (0.4, [0.6] * 4, 0.5),
        (0.8, [0.8] * 4, 0.5),
        (0.5, [0, 0.5, 0.5, 0.5], 0.5),
    ],
    ids=["a clear rise", "a small one", "harder problems to come", "one odd question"],
)
def test_a_classs_proficiency_follows_its_latest_marks_only_after_a_clear_change(earlier, latest, expected):
    level = proficiency.pooled(class_rows(earlier, latest, 0.5), np.zeros(25, int), 1, np.zeros(25, bool))[0, 0]
    assert level == pytest.approx(expected, abs=1e-6)
