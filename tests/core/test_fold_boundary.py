"""Nothing that a fold's model or its held-out predictions depend on comes from the held-out rows' own targets."""

import numpy as np
import pandas as pd
import pytest

from autoens.core.stopping import Stopper
from autoens.engine.fit import Candidate, FitRequest, Shared, run_fit
from autoens.engine.transforms import LOG_TARGET
from autoens.plans.plan import Plan
from autoens.plans.splits import Split
from autoens.registry import registry
from autoens.table.prepare import prepare

TRAIN, VALID = np.arange(300), np.arange(300, 500)


def fold(X, y, learner, **params):
    task = prepare(X, y, task="regression", kinds={"shop": "category"} if "shop" in X else None).task
    shared = Shared(Plan(task, [Split(TRAIN, VALID)], "", refit=False), registry().learners)
    return task, run_fit(shared, FitRequest(Candidate("one", learner, params), 0))


@pytest.mark.parametrize("learner", ["extra-trees", "linear"])
def test_a_held_out_prediction_does_not_depend_on_how_often_its_level_recurs_among_held_out_rows(learner):
    rng = np.random.default_rng(0)
    shops, y = rng.integers(150, size=500), rng.normal(size=500)
    others = np.concatenate([shops[:320], rng.integers(10, size=180)])
    one, other = (fold(pd.DataFrame({"shop": own.astype(str)}), y, learner)[1].held_out[:20] for own in (shops, others))
    assert np.ptp(one) > 0.1
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_a_fold_model_predicts_new_rows_as_it_did_its_held_out_rows():
    rng = np.random.default_rng(0)
    shops = rng.integers(60, size=500)
    task, fit = fold(pd.DataFrame({"shop": shops.astype(str)}), shops % 7 + rng.normal(size=500), "extra-trees")
    np.testing.assert_allclose(fit.model.predict(task.rows.take(VALID)), fit.held_out)


@pytest.mark.parametrize("learner", ["linear", "lightgbm"])
def test_no_row_chooses_its_own_log_scale_correction(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 2)))
    y = np.exp(X[0] + rng.normal(size=500)).to_numpy()
    task, before = fold(X, y, learner, rounds=30, **{LOG_TARGET: True})
    own = Stopper(task.take(VALID)).quarter == 0
    _, after = fold(
        X, np.where(np.isin(np.arange(500), VALID[own]), 3 * y, y), learner, rounds=30, **{LOG_TARGET: True}
    )
    np.testing.assert_allclose(after.held_out[own], before.held_out[own])
    assert (after.held_out[~own] != before.held_out[~own]).any()
