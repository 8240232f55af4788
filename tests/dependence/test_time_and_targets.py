"""Trends, the user's own validation rows, little data and wild targets."""

import json

import numpy as np
import pandas as pd
import pytest
from dependent import QUIETLY, SEARCH, days, fitted, holds, panel, recipe, visits

import autoens
from autoens.table.prepare import prepare
from autoens.table.wild import wild_rows


@pytest.mark.parametrize("seed", range(2))
def test_a_trending_panel_is_predicted_half_a_year_ahead(seed):
    X, y, past = panel(seed)
    model = fitted(X[past], y[past], SEARCH, time=X.date[past])
    error = model.evaluate(X[~past], y[~past])["rmse"]
    assert error < 2 * 3 and holds(model, error) and model.predictor_.kinds["store"] == "category"


def test_a_straight_trend_goes_on_and_its_date_is_not_accused():
    day = np.arange(1095)
    X, y = pd.DataFrame({"date": days(day)}), 0.4 * day + np.random.default_rng(0).normal(0, 5, 1095)
    model = fitted(X[:730], y[:730], SEARCH, time=X.date[:730])
    assert holds(model, model.evaluate(X[730:], y[730:])["rmse"]) and model.cv_interval_[1] < 10 and not model.notes_


def test_a_rise_that_has_ended_is_not_carried_forward():
    day = np.arange(1000)
    X, y = pd.DataFrame({"day": day + 0.5}), np.minimum(day, 300) / 3 + np.random.default_rng(0).normal(size=1000)
    model = fitted(X[:800], y[:800], SEARCH, time=day[:800])
    assert model.evaluate(X[800:], y[800:])["rmse"] < 2


def test_with_time_and_groups_the_score_is_of_the_members_rows_and_agrees_with_a_test():
    X, y, past = panel(stores=40)
    store, X = X.store, X.drop(columns="store")
    new = store.isin([f"S{one}" for one in range(10)])
    only = 'learners = [{ name = "linear", params = { trend = true } }]'
    model = fitted(X[past & ~new], y[past & ~new], only, time=X.date[past & ~new], groups=store[past & ~new])
    assert model.cv_score_ == pytest.approx(model.leaderboard_.score[0], rel=0.15)
    assert holds(model, model.evaluate(X[~past & new], y[~past & new])["rmse"])


def test_linear_is_a_straight_line_unless_it_is_bounded():
    x = np.random.default_rng(0).uniform(0, 10, (2000, 1))
    learners = ([{"name": "linear", "params": {"bounded": bounded}}] for bounded in (False, True))
    straight, bounded = (autoens.VoteRegressor(one).fit(x, 2 * x[:, 0]).predict([[50]])[0] for one in learners)
    assert straight == pytest.approx(100, rel=0.01) and bounded < 45
    assert autoens.VoteRegressor(["linear"]).fit(x, 2 * x[:, 0]).predict([[50]])[0] == straight


def test_valid_scores_the_user_s_rows_and_never_learns_from_them(call):
    X, y, who = visits()
    table = X.assign(ill=np.where(y, "yes", "no"))
    table[who < 150].to_csv("train.csv", index=False)
    table[who >= 150].iloc[:, ::-1].rename(columns=str.upper).to_csv("valid.csv", index=False, sep=";")
    recipe('learners = ["extra-trees"]\ncombiner = { method = "mean" }')
    found = json.loads(call("fit", "train.csv", *QUIETLY, "--valid", "valid.csv", "--json")[1])
    scores = json.loads(call("evaluate", "train.autoens", "valid.csv", "--json")[1])
    assert found["score"] == pytest.approx(scores["roc_auc"]) and found["score"] < 0.7 and found["rows"] == 900
    assert "copies of training rows" in call("fit", "train.csv", *QUIETLY, "--valid", "train.csv")[2]
    for name, rows in (("even", slice(0, None, 2)), ("odd", slice(1, None, 2))):
        table.assign(patient=who)[rows].to_csv(f"{name}.csv", index=False)
    roles = ("--target", "ill", "--group", "patient")
    assert "shares 200 groups" in call("fit", "even.csv", *QUIETLY, "--valid", "odd.csv", *roles)[2]
    table.drop(columns="ill").to_csv("unlabelled.csv", index=False)
    status, _, message = call("fit", "train.csv", *QUIETLY, "--valid", "unlabelled.csv")
    assert status == 2 and "unlabelled.csv" in message and "'ill'" in message


def test_forty_rows_of_noise_give_the_base_rate():
    losses = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        model = fitted(rng.normal(size=(40, 10)), rng.permutation(40) % 2, SEARCH.replace("= 8", "= 12"))
        losses.append(model.evaluate(rng.normal(size=(2000, 10)), np.arange(2000) % 2)["log_loss"])
    assert np.mean(losses) < 0.70


def test_forty_rows_with_a_clear_signal_are_still_learned_from():
    x = np.random.default_rng(0).normal(size=(2040, 2))
    assert fitted(x[:40], x[:40, 0] > 0).evaluate(x[40:], x[40:, 0] > 0)["log_loss"] < 0.35


def test_a_wild_target_is_named_and_ruins_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = 100 + 10 * X[:, 0] + rng.normal(size=4000)
    y[16] = 99999
    model = fitted(X[:1000], y[:1000])
    error = model.evaluate(X[1000:], y[1000:])["rmse"]
    assert error < 1.1 and holds(model, error)
    assert any("99999 in row 17" in note for note in model.notes_) and not any(
        "Drop it" in note for note in model.notes_
    )
    assert model.predictor_.ledger.rows_used == 999
    assert fitted(X[:1000], y[:1000], 'learners = ["linear"]\nplan = { keep_wild = true }').cv_score_ > 1000


def test_a_heavy_tail_and_a_large_value_that_a_column_explains_are_not_wild():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1000, 1))
        assert not len(wild_rows(prepare(x, np.exp(2 * rng.normal(size=1000)) * (rng.random(1000) < 0.6)).task))
    x[5] = 1e4
    assert not len(wild_rows(prepare(x, 2 * x[:, 0]).task))
    plan = np.where(np.arange(1000) < 8, "enterprise", rng.choice(["basic", "plus"], 1000))
    assert not len(
        wild_rows(prepare(pd.DataFrame({"plan": plan}), 2e4 * (plan == "enterprise") + rng.normal(size=1000)).task)
    )


def test_a_blend_gets_no_credit_for_learning_the_level_of_the_validation_period(call):
    day = np.arange(900)
    table = pd.DataFrame({"date": days(day), "y": day / 5 + np.random.default_rng(0).normal(size=900)})
    table[:800].to_csv("train.csv", index=False)
    table[800:].to_csv("valid.csv", index=False)
    recipe('learners = ["extra-trees"]')
    found = json.loads(call("fit", "train.csv", *QUIETLY, "--valid", "valid.csv", "--time", "date", "--json")[1])
    assert found["score"] == pytest.approx(autoens.load("train.autoens").leaderboard_.score[0])
    assert "from before the end" in call("fit", "valid.csv", *QUIETLY, "--valid", "train.csv", "--time", "date")[2]
