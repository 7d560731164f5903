import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kt_plugin import offline
from kt_plugin.engine.simulate import simulate
from kt_plugin.errors import InvalidInput
from tests.conftest import ROOT

SAMPLE = ROOT / "fixtures" / "sample-log.csv"


def frame(*rows):
    return pd.DataFrame(rows, columns=["student", "problem", "skills", "correct"])


def test_it_works_without_importing_django():
    script = "import sys; from kt_plugin import offline; offline.fit(sys.argv[1]); print('django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, SAMPLE], cwd=ROOT, text=True).strip() == "False"


def test_a_path_its_table_and_a_plain_dataframe_give_the_same_model():
    models = [offline.fit(source).engine for source in (SAMPLE, offline.read_log(SAMPLE), pd.read_csv(SAMPLE))]
    assert len({model.to_bytes() for model in models}) == 1


def test_reading_takes_options_and_reports_what_was_left_out(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("login;problem;correct\n007;q1;1\n7;q1;maybe\n")
    log = offline.read_log(path, mapping={"student": "login"}, skip_bad_rows=True)
    assert log["student"].tolist() == ["007"]
    assert "Bad rows: 1." in log.attrs["report"]


def test_a_bad_value_in_a_dataframe_is_refused():
    with pytest.raises(InvalidInput, match=r"Line 2.*correct"):
        offline.fit(frame(("s", "q", "add", 1), ("s", "r", "add", 7)))


def test_bkt_parameters_come_back_under_their_skills_keys():
    simulation = simulate(students=1500, skills=3, rushed_share=0, retry_share=0, slip=(0.03, 0.2))
    fitted = offline.fit(simulation.log.drop(columns="duration").iloc[::-1]).bkt
    np.testing.assert_allclose(fitted[list(simulation.skills)], simulation.skills.sort_index(), atol=0.04)
    assert (fitted["attempts"] == 15_000).all()


def test_problems_are_listed_by_key_with_their_attempts_and_difficulty(model, train):
    attempts = train[train["attempt_number"] == 1].astype({"problem": str})
    assert model.problems["attempts"].to_dict() == attempts["problem"].value_counts().to_dict()
    firsts = attempts.drop_duplicates(["student", "problem"]).groupby("problem")["correct"]
    assert model.problems["difficulty"].to_dict() == (firsts.sum() * 10 // firsts.size()).to_dict()


def test_the_tables_reproduce_a_traced_prediction(model, simulation):
    problem, (skill,) = next(item for item in simulation.problems.items() if len(item[1]) == 1)
    traced = offline.trace(model, frame(("new", problem, skill, 1), ("new", "unseen", skill, 0)))
    bkt, pfa = model.bkt.loc[skill], model.pfa.loc[skill]
    first = bkt.prior * (1 - bkt.slip) + (1 - bkt.prior) * bkt.guess
    known = bkt.prior * (1 - bkt.slip) / first
    assert traced["bkt"][0] == pytest.approx(first)
    assert traced["mastery"][1] == pytest.approx(known + (1 - known) * bkt.learn)
    assert traced["pfa"][1] == pytest.approx(1 / (1 + np.exp(-pfa.beta - pfa.gamma)))


def test_eikt_and_bkfc_tables_are_labelled(model, simulation):
    mastery = model.eikt.query("feature == 'mastery'").groupby("parent_value")[["if_wrong", "if_right"]].sum()
    assert list(mastery.index) == sorted(simulation.skills.index)
    np.testing.assert_allclose(mastery, 1)
    assert {"duration", "percent_errors"} <= set(model.bkfc.index)


def test_a_trace_lines_up_with_a_shuffled_dataframe(model, held_out):
    shuffled = held_out.sample(frac=1, random_state=0)
    traced = offline.trace(model, shuffled)
    assert traced.index.equals(shuffled.index)
    assert traced["retry"].equals(shuffled["attempt_number"] > 1)
    pd.testing.assert_frame_equal(traced.sort_index(), offline.trace(model, held_out))


def test_only_wrong_first_attempts_have_carelessness_scores_and_flags(model, held_out):
    traced = offline.trace(model, held_out)
    errors = held_out["cause"] != ""
    assert traced["bkfc"].notna().equals(errors)
    assert traced["contextual_slip"][~errors].isna().all()
    assert set(traced["flag"][~errors]) == {""}
    assert set(traced["flag"][errors]) == {"", "slip", "rushed"}


def test_final_mastery_is_where_the_next_answer_starts(model):
    log = frame(
        ("b", "1", "skill-02", 1), ("a", "2", "skill-01", 0), ("b", "3", "skill-02", 0), ("b", "4", "skill-02", 1)
    )
    final = offline.mastery(model, log[:3])
    assert final.index.tolist() == [("a", "skill-01"), ("b", "skill-02")]
    row = final.loc["b", "skill-02"]
    assert row["mastery"] == pytest.approx(offline.trace(model, log)["mastery"][3])
    assert row[["attempts", "right", "mean_score", "status", "stuck"]].tolist() == [2, 1, 0.5, "too_early", False]
    assert 0 < row["proficiency_low"] < row["proficiency"] < row["proficiency_high"] < 1


def test_a_problem_keeps_the_first_skills_that_it_arrives_with():
    log = frame(("a", "q", "", 1), ("b", "q", "add", 1), ("c", "q", "subtract", 0))
    assert offline.fit(log).bkt["attempts"].to_dict() == {"add": 3}


def test_a_log_with_no_problems_has_no_retries():
    log = frame(("a", "", "add~~carry", 0), ("a", "", "carry~~add", 0), ("a", "", "add", 1)).drop(columns="problem")
    fitted = offline.fit(log)
    assert not offline.trace(fitted, log)["retry"].any()
    assert fitted.problems.empty


def test_tracing_new_content_leaves_the_model_as_it_was(model):
    before = dict(model.content.problems), dict(model.content.skills)
    assert offline.trace(model, frame(("a", "new problem", "new skill", 1)))["blend"].between(0, 1).all()
    assert (model.content.problems, model.content.skills) == before


def test_a_log_with_no_rows_gives_empty_tables():
    fitted = offline.fit(frame())
    tables = [fitted.bkt, fitted.pfa, fitted.problems, fitted.bkfc]
    assert all(table.empty for table in [*tables, offline.trace(fitted, frame()), offline.mastery(fitted, frame())])
