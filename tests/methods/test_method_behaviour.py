"""What each method promises, beyond the numbers of its source."""

import numpy as np
import pytest
from method_tables import mixed_table, plane, spy
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import autoens
from autoens import AutoEnsError, AutoEnsWarning

X, Y = plane()


def test_savgm_removes_the_bias_of_avgm():
    """A line through a cubic: every true coefficient is 4, and a small shard's estimate falls short."""
    line, errors = LinearRegression(fit_intercept=False), []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(24_000, 5))
        y = (X + X**3).sum(axis=1) + rng.normal(size=len(X))
        errors.append([autoens.AverageMixtureRegressor(line, 300, ratio).fit(X, y).coef_ - 4 for ratio in (None, 0.25)])
    avgm, savgm = np.swapaxes(errors, 0, 1)
    assert avgm.mean() < -0.05 and abs(savgm.mean()) < abs(avgm.mean()) / 2
    assert np.square(savgm).sum() < 0.75 * np.square(avgm).sum()


@pytest.mark.parametrize("estimator", [Ridge(1500), Lasso(0.3), LogisticRegression(alpha=500)])
def test_a_mixture_keeps_the_penalty_per_row(estimator):
    X, y = plane(3000)
    classes = isinstance(estimator, LogisticRegression)
    front, y = (autoens.AverageMixtureClassifier, y > 0) if classes else (autoens.AverageMixtureRegressor, y)
    mixture = front(estimator, shards=6).fit(X, y)
    assert_allclose(mixture.coef_, estimator.fit(X, y).coef_, atol=0.03)
    assert len(mixture.predictor_.ensemble.members) == 1
    if not classes:
        assert_allclose(mixture.predict(X), X @ mixture.coef_ + mixture.intercept_)


@pytest.mark.parametrize("estimator", [None, "linear"])
def test_a_class_that_most_shards_lack_keeps_a_sane_probability(estimator):
    X, y = mixed_table("multiclass")
    y[:2] = "rare"
    model = autoens.AverageMixtureClassifier(estimator, subsample=0.5).fit(X, y)
    assert 1e-3 < model.predict_proba(X)[:, list(model.classes_).index("rare")].mean() < 0.1


def test_shards_too_small_to_fix_the_parameters_are_warned_of():
    with pytest.warns(AutoEnsWarning, match="a shard has only 3 rows for 3 coefficients"):
        autoens.AverageMixtureRegressor(shards=10).fit(X[:30], Y[:30])


def sure_of(probability):
    return FrozenEstimator(DummyClassifier().fit(X[:10], np.arange(10) < 10 * probability))


def test_hard_and_soft_votes_differ():
    voters = [sure_of(0.3), sure_of(0.3), sure_of(0.9)]
    hard, soft = (autoens.VoteClassifier(voters, voting).fit(X, Y > 0) for voting in ("hard", "soft"))
    assert_allclose(hard.predict_proba(X[:1]), [[2 / 3, 1 / 3]])
    assert_allclose(soft.predict_proba(X[:1]), [[0.5, 0.5]])
    hard, soft = (autoens.VoteClassifier(voters, voting, [2, 2, 3]).fit(X, Y > 0) for voting in ("hard", "soft"))
    assert not hard.predict(X).any()
    assert soft.predict(X).all()


def test_fitted_models_are_not_refitted():
    earlier = LinearRegression().fit(X, -Y)
    model = autoens.VoteRegressor([FrozenEstimator(earlier), DummyRegressor()], weights=[3, 1]).fit(X, Y)
    assert_allclose(model.predict(X), 0.75 * earlier.predict(X) + 0.25 * Y.mean())


def test_a_fitted_model_of_other_columns_fails_in_fit_and_not_in_predict():
    with pytest.raises(AutoEnsError, match="expecting 2 features"):
        autoens.VoteRegressor([FrozenEstimator(LinearRegression().fit(X[:, :2], Y))]).fit(X, Y)


def test_a_failed_learner_is_named_and_the_others_keep_their_own_weights():
    learners = [("broken", Ridge(alpha=-1)), ("mean", DummyRegressor()), ("line", LinearRegression())]
    with pytest.warns(AutoEnsWarning, match="broken failed"):
        vote = autoens.VoteRegressor(learners, weights=[5, 1, 3]).fit(X, Y)
    assert vote.weights_.to_dict() == {"mean": 0.25, "line": 0.75}
    with pytest.warns(AutoEnsWarning, match="broken failed"):
        model = autoens.SuperLearnerRegressor(learners, cv=3).fit(X, Y)
    assert model.weights_["broken"] == 0
    assert np.isnan(model.cv_risk_["broken"])


@pytest.mark.parametrize("method", ["nnls", "cc_ls", "nnloglik", "cc_nloglik", "auc", "discrete", "glm", "linear"])
def test_multiclass_with_identical_learners(method):
    X, y = mixed_table("multiclass")
    learners = [("prior", DummyClassifier()), ("a", "linear"), ("b", "linear"), ("c", "linear")]
    model = autoens.SuperLearnerClassifier(learners, method, cv=3).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert model.score(X, y) > 0.75
    assert model.oof_["a"].shape == (len(y), 3)


def test_when_no_weight_is_positive_the_best_learner_takes_all():
    learners = [(str(value), DummyRegressor(strategy="constant", constant=value)) for value in (-3, -1)]
    assert autoens.SuperLearnerRegressor(learners, cv=3).fit(X, Y + 10).weights_.to_dict() == {"-3": 0, "-1": 1}


def test_a_users_own_loss_is_minimised():
    def pinball(truth, prediction):
        return np.maximum(0.9 * (truth - prediction), 0.1 * (prediction - truth))

    learners = [DummyRegressor(strategy="constant", constant=value) for value in (-10, 10)]
    model = autoens.SuperLearnerRegressor(learners, pinball, cv=3).fit(X, Y)
    assert model.predict(X[:1]) == pytest.approx(np.quantile(Y, 0.9), abs=0.1)


def test_any_estimator_as_the_metalearner():
    learners = [LinearRegression(), DecisionTreeRegressor(max_depth=3)]
    model = autoens.SuperLearnerRegressor(learners, Ridge(50), cv=3).fit(X, Y, sample_weight=np.arange(len(Y)) % 3)
    expected = Ridge(50).fit(model.oof_.to_numpy(), Y[model.oof_.index], model.oof_.index % 3)
    assert_allclose(model.weights_, expected.coef_)


def test_given_folds_survive_rows_of_zero_weight():
    fold, weight = np.arange(len(Y)) % 3, np.arange(len(Y)) % 7 > 0
    weighted = autoens.SuperLearnerRegressor([Ridge()], cv=PredefinedSplit(fold)).fit(X, Y, weight.astype(float))
    without = autoens.SuperLearnerRegressor([Ridge()], cv=PredefinedSplit(fold[weight])).fit(X[weight], Y[weight])
    assert_allclose(weighted.oof_, without.oof_)


@pytest.mark.parametrize("container", [list, tuple, iter])
def test_pairs_of_positions_survive_rows_of_zero_weight(container):
    jobs, pairs = [], container([(np.arange(100), np.arange(100, 200))])
    autoens.SuperLearnerRegressor([spy(jobs)], cv=pairs).fit(X, Y, (np.arange(len(Y)) >= 20).astype(float))
    assert_allclose(jobs[0].valid.y, Y[100:200])


def test_fractional_outcomes_stay_fractions():
    share = 1 / (1 + np.exp(-Y))
    model = autoens.SuperLearnerRegressor([LinearRegression(), KNeighborsRegressor()], "nnloglik", cv=3).fit(X, share)
    assert 0 < model.predict(5 * X).min() < model.predict(5 * X).max() < 1
    assert model.score(X, share) > 0.7


@pytest.mark.parametrize(
    ("rows", "positives", "folds"), [(20, 10, 20), (2000, 40, 20), (2000, 900, 10), (12000, 5000, 2)]
)
def test_folds_follow_the_effective_sample_size(rows, positives, folds):
    jobs = []
    autoens.SuperLearnerClassifier([spy(jobs)]).fit(plane(rows)[0], np.arange(rows) < positives)
    assert len(jobs) == folds + 1


@pytest.mark.parametrize("subsets", [3, "tree"])
def test_subsets_are_disjoint_and_split_no_group(subsets):
    jobs, groups = [], np.arange(len(Y)) // 3
    autoens.SubsembleRegressor([spy(jobs)], cv=3, subsets=subsets).fit(X, Y, groups=groups)
    refits = [set(job.train.groups) for job in jobs if job.valid is None]
    assert len(refits) > 1
    assert sum(map(len, refits)) == len(set().union(*refits)) == 100
    assert not any(set(job.train.groups) & set(job.valid.groups) for job in jobs if job.valid)


def test_supervised_subsemble_finds_the_regimes():
    X, _ = plane(1500)
    y = np.where(X[:, 0] > 0, 6 + 2 * X[:, 1], -2 * X[:, 1])
    tree, random = (autoens.SubsembleRegressor([Ridge()], subsets=subsets).fit(X, y) for subsets in ("tree", 2))
    assert tree.score(X, y) > 0.95 > 0.7 > random.score(X, y)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_each_layer_of_a_blend_has_its_own_rows(role):
    jobs, label = [], np.arange(len(Y)) // 2
    layers = [[spy(jobs), "linear"], [spy(jobs), "linear"]]
    autoens.BlendRegressor(layers, 0.6, spy(jobs)).fit(X, Y, **{role: label})
    seen = [getattr(job.train, role) for job in jobs if len(job.train) < len(Y)]  # a time order adds a refit
    assert_allclose([len(rows) for rows in seen], [120, 90, 90], atol=3)
    assert sum(len(set(rows)) for rows in seen) == 150
    assert role == "groups" or seen[0].max() < seen[1].min() <= seen[1].max() < seen[2].min()


def test_a_super_learner_searches_when_given_time():
    model = autoens.SuperLearnerRegressor(["linear"], cv=3, time_budget=2).fit(X, Y)
    assert model.weights_.index[0] == "linear-1"
    assert model.score(X, Y) > 0.8


@pytest.mark.parametrize(
    ("build", "y", "cause"),
    [
        (lambda one: autoens.SubsembleRegressor([one], subsets=301), Y, "301 subsets of 300 rows"),
        (lambda one: autoens.SubsembleRegressor([one], subsets=200), Y, "a subset has none to learn from"),
        (lambda one: autoens.SubsembleRegressor([one], subsets=[0, 1]), Y, "2 labels for 300 rows"),
        (lambda one: autoens.SubsembleRegressor([one], subsets=[[0, 1], [2]]), Y, "a label for each row"),
        (lambda one: autoens.SubsembleRegressor([one], subsets=["a", None] * 150), Y, "none missing"),
        (lambda one: autoens.SuperLearnerRegressor([one], cv=[(np.arange(9), np.arange(0))]), Y, "rows to predict"),
        (lambda one: autoens.BlendClassifier([[one, sure_of(0.5)]]), np.sign(Y), "a fitted model has the classes"),
        (lambda one: autoens.SubsembleRegressor([one, "linear"], mode="divisor"), Y, "dealt out evenly to 3"),
        (lambda one: autoens.SubsembleRegressor([one], mode="cross"), Y, "plan.mode"),
        (lambda one: autoens.AverageMixtureRegressor(one), Y, "spy has no parameters to average"),
        (lambda one: autoens.AverageMixtureRegressor(DecisionTreeRegressor()), Y, "no parameters to average"),
        (lambda one: autoens.AverageMixtureRegressor(subsample=1.0), Y, "plan.subsample"),
        (lambda one: autoens.AverageMixtureRegressor(shards=100, subsample=0.1), Y, "a subsample has none"),
        (lambda one: autoens.VoteClassifier([one, SVC()]), Y > 0, "needs probabilities, and svc gives none"),
        (lambda one: autoens.VoteClassifier([one, sure_of(0.5)]), np.sign(Y), "a fitted model has the classes"),
        (lambda one: autoens.VoteRegressor([one], weights=[1, 2]), Y, "2 weights for 1 learners"),
        (lambda one: autoens.VoteRegressor([one], weights=[0]), Y, "not all zero"),
        (lambda one: autoens.SuperLearnerRegressor([one], "nnloglik"), Y, "between 0 and 1"),
        (lambda one: autoens.SuperLearnerRegressor([one], "nnsl"), Y, "did you mean 'nnls'"),
        (lambda one: autoens.SuperLearnerRegressor([one], SVC()), Y, "svc does not do regression"),
        (lambda one: autoens.BlendRegressor([[one], ["liner"]]), Y, "did you mean 'linear'"),
        (lambda one: autoens.PrunedBaggingRegressor(prune="oop"), Y, "did you mean 'oob'"),
    ],
)
def test_impossible_settings_are_refused_before_any_fit(build, y, cause):
    jobs = []
    with pytest.raises(AutoEnsError, match=cause):
        build(spy(jobs)).fit(X, y)
    assert not jobs


def test_too_many_subsets_are_counted_against_the_groups():
    with pytest.raises(AutoEnsError, match="too many for 10 groups"):
        autoens.AverageMixtureRegressor(subsample=0.25).fit(X, Y, groups=np.arange(300) // 30)


def test_given_subsets_may_not_split_a_group():
    with pytest.raises(AutoEnsError, match="split a group"):
        autoens.SubsembleRegressor(["linear"], subsets=np.arange(300) % 2).fit(X, Y, groups=np.arange(300) // 2)


@pytest.mark.parametrize("method", ["lasso", "forest"])
def test_screeners_drop_noise(method):
    wide = np.hstack([X[:, :2], np.random.default_rng(1).normal(size=(len(X), 25))])[:120]
    kept = autoens.Screen(method, random_state=0).fit(wide, Y[:120]).get_support()
    assert kept[:2].all()
    assert kept.sum() < 20
