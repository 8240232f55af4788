"""Pruning from one tree's arrays agrees with scikit-learn's, which refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1, make_moons
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tasks import objective_of

import autoens
from autoens_plugins.forests import pruned
from autoens_plugins.forests.members import averaged


def bootstrapped(X, y, n_classes=0):
    task = autoens.plugin.Task(autoens.plugin.Rows.of_numbers(X), y, objective_of(n_classes))
    draws = np.bincount(np.random.default_rng(0).integers(len(y), size=len(y)), minlength=len(y)).astype(float)
    return task, draws, pruned.grow(task, draws, 0)


def test_penalties_subtrees_and_losses_match_refits():
    X, y = make_friedman1(200, noise=1, random_state=0)
    task, draws, grown = bootstrapped(X, y)
    path = DecisionTreeRegressor(random_state=0).cost_complexity_pruning_path(X, y, draws).ccp_alphas
    assert_allclose(np.unique(grown.penalties), path[path > 1e-12], atol=1e-9)
    trials = grown.steps[1:-1:9]
    for penalty, loss in zip(trials, grown.losses(task, np.ones(200), trials), strict=True):
        refit = DecisionTreeRegressor(random_state=0, ccp_alpha=penalty).fit(X, y, draws).predict(X)
        assert loss == pytest.approx(np.square(refit - y).sum())
        assert_allclose(averaged([grown.pruned(penalty)], task).predict(task.rows)[:, 0], refit, atol=1e-5)


def test_each_classification_subtree_has_the_least_cost_at_its_penalty():
    task, draws, grown = bootstrapped(*make_moons(300, noise=0.4, random_state=0), n_classes=2)
    subtrees = [averaged([grown.pruned(penalty)], task) for penalty in grown.steps]
    wrong = np.array([subtree.predict(task.rows).argmax(axis=1) != task.y for subtree in subtrees])
    assert_allclose(grown.losses(task, np.ones(300), grown.steps), wrong.sum(axis=1))
    assert len(subtrees) > 5

    def least_cost(node, penalty):
        left, right = grown.nodes.children_left[node], grown.nodes.children_right[node]
        as_leaf = grown.tree.weighted_n_node_samples[node] * (1 - grown.nodes.value[node].max()) / 300 + penalty
        return as_leaf if left < 0 else min(as_leaf, least_cost(left, penalty) + least_cost(right, penalty))

    for penalty, subtree, errors in zip(grown.steps[1:-1], subtrees[1:], wrong[1:], strict=False):
        assert errors @ draws / 300 + penalty * len(subtree.leaves) == pytest.approx(least_cost(0, penalty))


@pytest.mark.parametrize(("prune", "fits"), [("original", 1), ("oob", 1), ("cv", 11)])
def test_pruning_shrinks_trees_with_one_fit_each_unless_cross_validated(prune, fits, monkeypatch):
    X, y = make_friedman1(200, noise=1, random_state=0)

    def leaves(prune):
        ensemble = autoens.PrunedBaggingRegressor(4, prune).fit(X, y).predictor_.ensemble
        return len(ensemble.members[0].models[0].leaves)

    full, grow, calls = leaves(None), pruned.grow, []
    monkeypatch.setattr(pruned, "grow", lambda *arguments: calls.append(1) or grow(*arguments))
    assert leaves(prune) < 0.8 * full
    assert len(calls) == 4 * fits


def test_bagging_beats_one_tree_on_two_moons():
    gains = []
    for seed in range(12):
        train, test = (make_moons(rows, noise=0.25, random_state=seed + rows) for rows in (200, 2000))
        bagged, single = autoens.PrunedBaggingClassifier(30), DecisionTreeClassifier(random_state=0)
        gains.append(bagged.fit(*train).score(*test) - single.fit(*train).score(*test))
    assert np.mean(gains) > 3 * np.std(gains, ddof=1) / np.sqrt(len(gains))
