"""The score for new entities, later dates and rows without twins, and where it is told."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dependent import QUIETLY, days, fitted, holds, recipe, visits

import autoens
from autoens_plugins.mlflow import entries

SEOUL = Path(__file__).parents[3] / "shared" / "inputs" / "SeoulBikeData.csv"
TWINS = "unlike any training row"


@pytest.mark.parametrize("name", ["patient_id", "who"])
@pytest.mark.parametrize(
    "spell", [lambda who: [f"P{one}" for one in who], lambda who: 1000 + 7 * who], ids=["text", "number"]
)
def test_new_patients_have_a_score_of_their_own(name, spell):
    X, y, who = visits()
    model = fitted(X.assign(**{name: spell(who)}), y)
    assert list(model.cv_scores_.index) == ["like training", f"new {name}"]
    assert model.cv_score_ > 0.8 and holds(model, 0.5, f"new {name}")
    assert not any("gives the" in note for note in model.notes_)


def test_a_panel_of_people_with_fixed_traits_and_no_id():
    def people(count):
        rng = np.random.default_rng(count)
        traits, who = rng.normal(size=(count, 6)), np.arange(count).repeat(4)
        X = pd.DataFrame(traits[who]).assign(year=np.tile(np.arange(4), count))
        return X, (0.4 * traits[:, 0] + rng.normal(size=count))[who] + 0.7 * rng.normal(size=len(who))

    model = fitted(*people(500))
    assert holds(model, model.evaluate(*people(4000))["rmse"], TWINS)


@pytest.mark.parametrize("coarse", [False, True])
def test_the_same_rows_exported_on_several_dates(coarse):
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=(300, 12)) if coarse else rng.normal(size=(300, 6))
    X = pd.DataFrame(np.tile(rows, (4, 1))).assign(exported=days(np.arange(4).repeat(300) * 30))
    model = fitted(X, np.tile(rng.integers(2, size=300), 4))
    assert model.cv_score_ > 0.95 and holds(model, 0.5, TWINS)


def test_smote():
    rng = np.random.default_rng(0)
    few = rng.normal(size=(50, 8))
    near, first = np.argsort(np.square(few[:, None] - few).sum(axis=2))[:, 1:6], rng.integers(50, size=900)
    made = few[first] + rng.random((900, 1)) * (few[near[first, rng.integers(5, size=900)]] - few[first])
    model = fitted(np.r_[rng.normal(size=(950, 8)), few, made], np.repeat([0, 1], 950))
    assert model.cv_score_ > 0.95 and holds(model, 0.5, TWINS)


def test_later_dates():
    rng = np.random.default_rng(0)
    day, x = np.sort(rng.integers(1200, size=2400)), rng.normal(size=2400)
    X, y = pd.DataFrame({"sold": days(day), "x": x}), x * (day / 150) + rng.normal(size=2400)
    model = fitted(X[day < 1000], y[day < 1000])
    later = model.evaluate(X[day >= 1000], y[day >= 1000])["rmse"]
    assert holds(model, later, "later sold") and not holds(model, later)


@pytest.mark.skipif(not SEOUL.exists(), reason="the public file is absent")
def test_the_last_fifth_of_seoul_s_bikes():
    X = autoens.read_table(SEOUL)
    y = X.pop("Rented Bike Count").astype(float)
    model = fitted(X[:7008], y[:7008])
    assert holds(model, model.evaluate(X[7008:], y[7008:])["rmse"], "later Date")


@pytest.mark.parametrize("seed", range(6))
def test_independent_rows_have_one_score(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(800, 4)) @ rng.normal(size=(4, 4))).add_prefix("x")
    X = X.assign(
        age=rng.integers(18, 90, 800),
        region=rng.choice([*"abcdefghijkl"], 800),
        joined=days(rng.integers(900, size=800)),
    )
    y = X.x0 + np.sin(X.x1) + X.age / 10 + (X.region < "e") + rng.normal(size=800) / 2
    assert list(fitted(X, y).cv_scores_.index) == ["like training"]


def test_a_true_leak_is_still_named_among_patients():
    X, y, who = visits()
    notes = fitted(X.assign(patient_id=who, refund=3.5 * y), y).notes_
    assert [note.split("'")[1] for note in notes if "gives the target away" in note] == ["refund"]


def test_every_interface_gives_both_scores(call):
    X, y, who = visits()
    X = X.assign(patient_id=[f"P{one}" for one in who])
    X.assign(ill=y).to_csv("visits.csv", index=False)
    recipe()
    assert "measure the score for new patient_id" in call("inspect", "visits.csv")[2]
    lines = [line for line in call("fit", "visits.csv", *QUIETLY)[1].splitlines() if line.startswith("Expected")]
    assert "for more rows with the same patient_id: 0." in lines[0]
    assert "for new patient_id: 0." in lines[1] and "--group patient_id" in lines[1]
    scores = json.loads(call("fit", "visits.csv", *QUIETLY, "--json")[1])["scores"]
    model = autoens.load("visits.autoens")
    assert scores == model.cv_scores_.to_dict("index") and len(scores) == 2
    headline = re.search('class="headline">(.*?)<', model.report())[1]
    assert all(f"{one['score']:.4f}" in headline for one in scores.values()) and "--group patient_id" in model.report()
    logged = {point.metric: point.value for point in entries.result(model)[-1].points}
    assert logged["score_for/new patient_id"] == scores["new patient_id"]["score"]
    assert "miss more often for new patient_id" in call("predict", "visits.autoens", "visits.csv", "--interval", 0.9)[2]
    assert "new patient_id" in model.answer(X.head(), 0.9)[1][-1]
    with pytest.warns(autoens.AutoEnsWarning, match="new patient_id"):
        model.predict_set(X.head())
    with pytest.warns(autoens.AutoEnsWarning, match="for new patient_id"):
        autoens.AutoEnsClassifier(None, recipe="recipe.toml", n_jobs=1, tracking=False).fit(X, y)
    status, out, messages = call("fit", "visits.csv", *QUIETLY, "--group", "patient_id")
    assert (
        "'patient_id' names the groups, so it is no feature" in messages and out.count("Expected") == 1 and not status
    )


def test_a_case_that_cannot_be_measured_is_said_so():
    X, y, who = visits()
    model = fitted(X.assign(patient_id=who), y, 'learners = ["linear"]\nplan = { subsets = 2, folds = 3 }')
    assert any("may not hold for new patient_id" in note for note in model.notes_)


def test_fixed_coarse_traits_with_one_changing_measurement():
    rng, who = np.random.default_rng(0), np.random.default_rng(1).permutation(np.arange(300).repeat(5))
    X = pd.DataFrame(rng.integers(5, size=(300, 10))[who]).assign(pulse=rng.normal(size=1500))
    assert holds(fitted(X, rng.integers(2, size=300)[who]), 0.5, TWINS)


def test_visits_that_only_their_order_in_the_file_shows():
    assert sum(holds(fitted(*visits(seed)[:2]), 0.5, TWINS) for seed in range(4)) >= 3


def test_the_second_of_two_dates_drifts():
    rng = np.random.default_rng(0)
    start, order = rng.integers(900, size=(2, 1500))
    X = pd.DataFrame({"contract": days(start), "order": days(order)})
    assert list(fitted(X, np.abs(order - 540) / 30 + rng.normal(size=1500)).cv_scores_.index)[1:] == ["later order"]


def test_an_id_is_not_accused_under_a_time_order():
    X, _, who = visits()
    notes = fitted(X.assign(patient_id=who), who % 3 == who % 2, time=np.tile(np.arange(6), 200)).notes_
    assert not any("gives the target away" in note for note in notes)
