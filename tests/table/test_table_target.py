"""The target, weights, groups and time order; and leaks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from autoens.core.errors import AutoEnsError
from autoens.dependence.copies import copies
from autoens.dependence.leaks import giveaways
from autoens.table.inputs import Declared
from autoens.table.prepare import prepare, prepare_table
from autoens.table.target import choose_target

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.arange(60) % 2


def from_file(cells, **options):
    return prepare_table(pd.DataFrame({"x": X[: len(cells), 0], "y": cells}), **options)


@pytest.mark.parametrize(
    "labels",
    [
        *map(np.array, ([True, False], [2, 1], [1, -1], [1.0, 0.0], [0.5, 1.5], ["yes", "no"], ["a", "A"], ["1", "2"])),
        np.array(["NA", "None"], object),
        np.array([3, 1], np.uint8),
        np.array(["2024-01-02", "2024-01-01"], "datetime64[s]"),
    ],
)
def test_labels_come_back_in_their_own_type(labels):
    y = labels[Y]
    fitted = prepare(X, y)
    assert_array_equal(fitted.target.classes, np.unique(y), strict=True)
    assert_array_equal(fitted.target.classes[fitted.task.y], y)
    assert_array_equal(fitted.target.encode(y), fitted.task.y)


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "category", object])
def test_pandas_labels(dtype):
    assert_array_equal(prepare(X, pd.Series(Y + 1, dtype=dtype)).target.classes, np.array([1, 2]), strict=True)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "0", "NA"], [0, 1]),
        (["1.0", "2.0"], [1.0, 2.0]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE", "NA"], ["FALSE", "TRUE"]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
        (["yes", "yes", " Yes", "no", "?"], ["no", "yes"]),
        (["NA", "EU"], ["EU", "NA"]),
    ],
)
def test_labels_from_a_file(cells, classes):
    assert repr(from_file(cells * 10).target.classes.tolist()) == repr(classes)


def test_text_is_matched_to_stored_labels():
    assert prepare(X, Y == 1).target.encode(["TRUE", "false", "1"]).tolist() == [1, 0, 1]
    assert prepare(X, Y * 1.0).target.encode(["1", "0,0"]).tolist() == [1, 0]
    with pytest.raises(AutoEnsError, match="'maybe' is not among"):
        prepare(X, Y).target.encode(["maybe"])


def test_rare_and_weightless_classes_are_kept():
    fitted = prepare(X, np.r_[2, 3, Y[2:]], weight=np.r_[0, np.ones(59)])
    assert (fitted.target.classes.tolist(), fitted.task.n_classes, len(fitted.task)) == ([0, 1, 2, 3], 4, 59)


@pytest.mark.parametrize(
    ("y", "task", "kind", "reason"),
    [
        (np.arange(60) % 5 + 1, None, "multiclass", "only 5 different whole numbers"),
        (np.arange(60) % 5 + 1, "regression", "regression", "as asked"),
        (np.arange(60) % 25, None, "regression", "25 different numbers"),
        (np.arange(60) % 25, "multiclass", "multiclass", "as asked"),
        (X[:, 0], None, "regression", "fractions"),
        (Y[:, None], "classification", "binary", "as asked"),
    ],
)
def test_the_task_has_a_reason(y, task, kind, reason):
    target = prepare(X, y, task=task).target
    assert target.objective.kind == kind
    assert reason in target.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.r_[np.nan, Y[1:]]}, "missing values"),
        ({"y": np.r_[np.inf, X[1:, 0]]}, "infinity"),
        ({"y": ["a"] * 60}, "only one class"),
        ({"y": [2.5] * 60, "task": "regression"}, "constant"),
        ({"y": [f"row{at}" for at in range(60)]}, "like an id"),
        ({"y": np.arange(60)}, "row id"),
        ({"y": X[:, 0], "task": "classification"}, "Unknown label type: .* continuous"),
        ({"y": ["a", "b"] * 30, "task": "regression"}, "needs numbers"),
        ({"y": np.arange(60) % 3, "task": "binary"}, "3 values"),
        ({"y": None}, "requires y to be passed"),
        ({"y": Y[1:]}, "60 rows, but y has 59"),
        ({"y": X}, "1d array"),
        ({"task": "regresion"}, "did you mean 'regression'"),
        ({"weight": -np.ones(60)}, "not negative; row 1"),
        ({"weight": np.zeros(60)}, "weight is zero"),
        ({"time": [None, *range(59)]}, "time order .* row 1"),
        ({"X": X[:, 0]}, "Reshape your data"),
        ({"X": X + 1j}, "Complex data not supported"),
        ({"X": X[:, :0]}, r"0 feature\(s\)"),
        ({"X": X[:1], "y": [1]}, "1 sample"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"X": np.ones((3003, 1)), "y": np.arange(3003) // 3, "task": "multiclass"}, "limit is 1,000"),
        ({"X": np.ones((2, 100_001)), "y": [0, 1]}, "limit is 100,000"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(AutoEnsError, match=message):
        prepare(**{"X": X, "y": Y, **arguments})


def test_choosing_the_target():
    names = ("Label", "Churn", "last")
    assert [choose_target(names, name, Declared()) for name in (None, "churn")] == [0, 1]
    assert choose_target((*names, "y", "z"), None, Declared()) == 4
    assert choose_target(names, None, Declared(keys=["Label"])) == 2
    with pytest.raises(AutoEnsError, match="did you mean 'Churn'"):
        choose_target(names, "chrun", Declared())


def test_roles_by_name():
    frame = pd.DataFrame(
        {
            "y": ["a", "", "b", "a", "b"],
            "w": ["1", "1", "0", "2,5", "3"],
            "who": ["p", "q", "q", "r", "P"],
            "when": ["13/01/2024", "", "02/01/2024", "01/02/2024", "05/01/2024"],
            "spare": range(5),
        }
    )
    fitted = prepare_table(frame, weight="w", group="who", time="when", drop=["spare"])
    assert fitted.schema.kinds == {"w": "ignored", "who": "ignored", "when": "datetime", "spare": "ignored"}
    assert fitted.kept.tolist() == [0, 3, 4]
    assert [part.tolist() for part in (fitted.task.weight, fitted.task.groups, fitted.task.time)] == [
        [1, 2.5, 3],
        [0, 1, 0],
        [1, 2, 0],
    ]
    assert "Left out 1 row with no value for 'y'." in fitted.ledger.notes()


@pytest.mark.parametrize("classes", [0, 2, 5, "rare"])
def test_a_column_that_gives_the_answer_away_is_named(classes):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(10_000, 30)))
    hidden = random.random(10_000)
    y = {0: np.exp(9 * hidden), "rare": hidden > 0.998}.get(classes)
    y = (hidden * classes).astype(int) if y is None else y
    assert leaks_in(prepare(noise.assign(fair=hidden + random.normal(size=10_000) / 2), y)) == []
    [note] = leaks_in(prepare(noise.assign(oracle=hidden), y))
    assert "'oracle' alone" in note


def test_a_category_or_a_gap_can_give_the_answer_away():
    frame = pd.DataFrame({"reason": np.where(Y, "left", "stayed"), "refund": np.where(Y, X[:, 0], np.nan)})
    assert len(leaks_in(prepare(frame, Y))) == 2


def test_chance_gives_nothing_away_in_a_wide_table():
    assert leaks_in(prepare(np.random.default_rng(0).normal(size=(40, 3000)), Y[:40])) == []


def test_copies_share_a_group_with_each_other_and_with_their_groups():
    assert copies(prepare(X, Y).task) is None
    doubled = np.r_[X, X], np.r_[Y, Y]
    assert copies(prepare(*doubled).task).tolist() == [*range(60)] * 2
    joined = copies(prepare(*doubled, groups=np.r_[np.arange(60) // 2, np.arange(100, 160)]).task)
    assert joined.tolist() == (np.arange(60) // 2).tolist() * 2


@pytest.mark.parametrize("noisy", [False, True])
def test_natural_repeats_are_not_copies(noisy):
    random = np.random.default_rng(0)
    cells = random.integers(4, size=(2000, 4))
    assert copies(prepare(cells, cells.sum(axis=1) + noisy * random.normal(size=2000) > 6).task) is None


def leaks_in(table):
    return giveaways(table, table.task, suspects=[])
