"""Copies share a fold, whatever their labels, their share or their number; natural repeats are left alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dependent import fitted, holds
from hypothesis import given, settings
from hypothesis import strategies as st

from autoens.dependence.copies import copies
from autoens.plans.splits import folds
from autoens.table.prepare import prepare


def relabelled(rng):
    y = rng.integers(0, 2, 200).repeat(5)
    return rng.normal(size=(200, 8)).repeat(5, 0), np.where(rng.random(1000) < 0.05, 1 - y, y)


def noisy(rng):
    return rng.normal(size=(200, 8)).repeat(5, 0), rng.normal(size=200).repeat(5) + rng.normal(size=1000) > 0


def oversampled(rng):
    return np.r_[rng.normal(size=(1000, 8)), rng.normal(size=(8, 8)).repeat(125, 0)], np.repeat([0, 1], 1000)


def few_distinct(rng):
    return rng.normal(size=(18, 8)).repeat(20, 0), (np.arange(18) % 2).repeat(20)


@pytest.mark.parametrize("make", [relabelled, noisy, oversampled, few_distinct])
def test_copies_of_noise_score_as_chance_and_no_column_is_accused(make):
    model = fitted(*make(np.random.default_rng(0)))
    assert holds(model, 0.5)
    assert any("copies" in note for note in model.notes_) and not any("gives the" in note for note in model.notes_)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(6, 300), st.integers(1, 900), st.integers(2, 9))
def test_no_copy_straddles_a_fold(seed, distinct, extra, columns):
    rng = np.random.default_rng(seed)
    source = np.append(np.arange(distinct), rng.integers(rng.integers(1, distinct), size=extra))
    task = prepare(rng.normal(size=(distinct, columns + 4))[source], rng.permutation(len(source)) % 2).task
    for train, valid in folds(replace(task, groups=copies(task)), 3, seed):
        assert not np.isin(source[valid], source[train]).any()


def test_repeats_of_one_hot_codes_are_natural():
    rng = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame(rng.integers(6, size=(1500, 3)).astype(str)), dtype=float)
    assert copies(prepare(X, rng.random(1500) < 0.3 + 0.4 * X.iloc[:, 0]).task) is None


def test_a_common_row_of_zeros_is_no_copy():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 30)) * (rng.random((1000, 30)) < 0.15) * (np.arange(1000) >= 200)[:, None]
    X[-50:] = X[-100:-50]
    groups = copies(prepare(X, rng.integers(2, size=1000)).task)
    assert len(set(groups[:200])) == 200 and (groups[-50:] == groups[-100:-50]).mean() > 0.9


def test_a_level_s_size_does_not_give_its_group_s_target_away():
    rng = np.random.default_rng(0)
    bad = rng.random(600) < 0.3
    card = np.repeat(np.arange(600), np.where(bad, rng.integers(5, 13, 600), rng.integers(2, 7, 600)))
    names = np.array([f"c{number:09x}" for number in rng.integers(2**36, size=600)])
    assert holds(
        fitted(pd.DataFrame({"card": names[card], "amount": rng.normal(size=len(card))}), bad[card], groups=card), 0.5
    )


def test_an_oversampled_class_of_coarse_rows():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(2200, 6))
    assert holds(fitted(np.r_[X[:2000], X[2000:].repeat(10, axis=0)], np.repeat([0, 1], 2000)), 0.5)
