"""Tables that no single process holds. Most of this needs no cluster, since all workers read parts alike."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import autoens
from autoens.cli import main
from autoens.parts import planning, shards
from autoens.parts.source import of_folder
from autoens.parts.survey import Draw, stacked
from autoens.recipe import recipe_text

NOISE = 1.0  # the least rmse that `make_table` allows


def write_parts(folder, frames):
    folder.mkdir()
    for number, frame in enumerate(frames):
        frame.to_parquet(folder / f"part-{number:03}.parquet", index=False)
    return folder


def cut(frame, count):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), count)]


@pytest.fixture
def fit(tmp_path, capsys):
    def run(folder, recipe, *options):
        out = tmp_path / "model.autoens"
        if recipe == "subsemble":  # with fewer, larger steps
            quick = '[{name = "lightgbm", params = {learning_rate = 0.15, num_leaves = 6, feature_fraction = 1.0}}]'
            (path := tmp_path / "quick.toml").write_text(recipe_text(recipe).replace('["lightgbm"]', quick))
            recipe = str(path)
        usual = ["--budget", "inf", "--jobs", "1", "--no-tracking", "--json", "--out", str(out)]
        assert main(["fit", str(folder), "--recipe", recipe, *usual, *options]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out), autoens.load(out)

    return run


@pytest.mark.parametrize("recipe", ["subsemble", "avgm", "savgm"])
@pytest.mark.parametrize("order", ["y", "colour"])
def test_sorted_and_skewed_parts_give_a_sound_model_and_score(fit, make_table, tmp_path, recipe, order):
    table, fresh = make_table(8000).sort_values(order), make_table(4000, seed=1)
    folder = write_parts(tmp_path / "parts", [table[:50], table[:0], table[50:6000], *cut(table[6000:], 3)])
    said, model = fit(folder, recipe)
    error = model.evaluate(fresh, fresh["y"])["rmse"]
    assert error < 1.08 * NOISE
    assert said["score"] == pytest.approx(error, abs=0.08)
    assert said["rows"] == model.summary.rows == 8000


@pytest.mark.parametrize("recipe", ["subsemble", "avgm"])
def test_a_folder_for_each_class_and_a_class_too_rare_to_be_sampled(fit, make_table, tmp_path, monkeypatch, recipe):
    monkeypatch.setattr(planning, "MOST_SAMPLED", 600)
    table, fresh = make_table(6000), make_table(2000, seed=1)
    for frame in (table, fresh):
        frame["y"] = np.where(frame["y"] > 0, "up", "down")
    table.loc[0, "y"] = "sideways"
    table.to_parquet(tmp_path / "parts", partition_cols=["y"], index=False)
    _, model = fit(tmp_path / "parts", recipe, "--target", "y")
    assert list(model.classes_) == ["down", "sideways", "up"]
    assert model.score(fresh, fresh["y"]) > 0.86  # the best possible is 0.89


def test_types_agree_across_parts_and_unlabelled_rows_are_left_out(fit, make_table, tmp_path):
    first, second, third = cut(make_table(3000), 3)
    first = first.assign(c=first["c"].round().astype(int))
    second = second.assign(c=None, y=second["y"].where(second.index % 2 == 0))
    said, _ = fit(write_parts(tmp_path / "parts", [first, second, third]), "avgm")
    assert said["columns"] == {"a": "number", "b": "number", "c": "number", "colour": "category"}
    assert said["rows"] == 2500
    assert said["score"] < 1.15 * NOISE


def test_weights_are_honoured(fit, make_table, tmp_path):
    true, false = make_table(3000).assign(trust=1.0), make_table(3000, seed=1).assign(trust=[0, 1e-6] * 1500)
    folder = write_parts(tmp_path / "parts", [true, false.assign(y=-false["y"])])
    _, model = fit(folder, "avgm", "--weight", "trust")
    assert model.evaluate(true, true["y"])["rmse"] < 1.05 * NOISE


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--valid", "other.csv"], "--valid cannot be used on a table in parts"),
        (["--target", "color"], "did you mean 'colour'"),
        ([], "100 labelled rows are too few"),
    ],
)
def test_mistakes_are_named(make_table, tmp_path, capsys, options, complaint):
    folder = write_parts(tmp_path / "parts", cut(make_table(100), 2))
    usual = ["--recipe", "avgm", "--budget", "inf", "--jobs", "1", "--out", str(tmp_path / "model.autoens")]
    assert main(["fit", str(folder), *usual, *options]) == 2
    assert complaint in capsys.readouterr().err


def test_no_step_holds_more_than_a_shard_or_a_sample(fit, make_table, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_CELLS", 5000)
    monkeypatch.setattr(planning, "MOST_SAMPLED", 1000)
    sizes, concat = [], pd.concat
    monkeypatch.setattr(pd, "concat", lambda *a, **k: sizes.append(len(joined := concat(*a, **k))) or joined)
    monkeypatch.setattr("autoens.cli.fit.prepare_file", None)
    said, _ = fit(write_parts(tmp_path / "parts", cut(make_table(20_000), 4)), "avgm")
    assert len(said["weights"]) == 20
    assert 900 < max(sizes) < 1150


def test_each_row_is_in_one_shard_or_held_out(tmp_path):
    frames = cut(pd.DataFrame({"y": np.arange(6400)}), 64)
    table = of_folder(write_parts(tmp_path / "parts", frames), None, None)

    def rows(parts, draw):
        return set(stacked(frame for part in parts for frame in draw.frames(table, part))["y"])

    dealt = shards.deal(np.full((64, 1), 100), 6, Draw(0, 0.1, 1))
    own = [rows(shard.parts, shard.draw) for shard in dealt]
    assert sorted(row for some in (*own, rows(range(64), Draw(0, 0, 0.1))) for row in some) == list(range(6400))
    for shard, some in zip(dealt, own, strict=True):
        assert len(some) == pytest.approx(shard.rows, rel=0.1)
        assert np.mean(list(some)) == pytest.approx(3200, rel=0.1)
        quarter = rows(shard.parts, shard.subsample(0.25).draw)
        assert quarter < some and len(quarter) == pytest.approx(len(some) / 4, rel=0.25)


def test_reading_is_bounded_unless_a_class_lies_in_few_parts():
    def reads_per_part(counts):
        dealt = shards.deal(counts, 256, Draw(0, 0, 1))
        assert len(dealt) == 256
        assert all(counts[shard.parts].any(axis=0).all() for shard in dealt)
        return sum(len(shard.parts) for shard in dealt) / len(counts)

    assert reads_per_part(np.full((1024, 2), 500_000)) == 4
    sorted_by_class = np.repeat([[1_000_000, 0], [0, 1_000_000]], [1008, 16], axis=0)
    assert reads_per_part(sorted_by_class) == 16


def test_a_dask_frame_gives_the_model_of_its_files(fit, make_table, tmp_path):
    folder, fresh = write_parts(tmp_path / "parts", cut(make_table(3000), 4)), make_table(100, seed=1)
    lazy = dd.read_parquet(folder)
    X, y = lazy.drop(columns="y"), lazy["y"]
    model = autoens.AutoEnsRegressor(None, recipe="savgm", n_jobs=1, tracking=False)
    assert model.fit(X, y).predict(fresh) == pytest.approx(fit(folder, "savgm")[1].predict(fresh))
    assert list(model.feature_names_in_) == ["a", "b", "c", "colour"]

    assert "whole groups" in model.fit(X, y, groups=(20 * lazy["a"]).round()).predictor_.summary.validation
    with pytest.raises(autoens.AutoEnsError, match="must be Dask series"):
        model.fit(X, y.compute())


def test_the_explicit_estimators_take_a_dask_frame(make_table):
    lazy = dd.from_pandas(make_table(4000), 4)
    X, y = lazy[["a", "b", "c"]], lazy["y"]
    mixture = autoens.AverageMixtureRegressor(shards=5, subsample=0.3).fit(X, y)
    assert mixture.coef_ == pytest.approx([2, -1, 0], abs=0.12)
    subsemble = autoens.SubsembleRegressor(["linear"]).fit(X, y)
    assert subsemble.predict(X.head()) == pytest.approx(mixture.predict(X.head()), abs=0.5)


def test_other_recipes_compute_a_dask_frame_whole(make_table, tmp_path):
    (recipe := tmp_path / "plain.toml").write_text('learners = ["linear"]')
    table = make_table(300)
    model = autoens.AutoEnsRegressor(None, recipe=recipe, n_jobs=1, tracking=False)
    lazy, eager = (
        model.fit(frame.drop(columns="y"), frame["y"]).predict(table) for frame in (dd.from_pandas(table, 3), table)
    )
    assert np.array_equal(lazy, eager)


@pytest.mark.parametrize("recipe", ["avgm", "soft-vote"])
@pytest.mark.parametrize("step", ["merge", "sort_values", "set_index"])
def test_rows_of_a_shuffled_dask_frame_keep_their_targets(recipe, step):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"key": rng.integers(500, size=2000), "x": rng.normal(size=2000)}).assign(y=lambda t: 3 * t.x)
    lazy, other = dd.from_pandas(table, 4), dd.from_pandas(pd.DataFrame({"key": range(500), "z": rng.random(500)}), 3)
    lazy = lazy.merge(other, on="key", broadcast=False) if step == "merge" else getattr(lazy, step)("key")
    model = autoens.AutoEnsRegressor(None, "r2", recipe, ["linear"], n_jobs=1, tracking=False)
    assert model.fit(lazy.drop(columns="y"), lazy["y"]).score(table.assign(z=0.5), table["y"]) > 0.99


def test_class_weights_go_by_label_in_parts_too(make_table):
    table = make_table(3000).assign(y=lambda t: 1 + (t["y"] > 0))
    lazy, own = dd.from_pandas(table, 3), LogisticRegression(class_weight={1: 1000})
    model = autoens.AverageMixtureClassifier(own, shards=2).fit(lazy[["c"]], lazy["y"])
    assert set(model.predict(table[["c"]])) == {1}


def test_the_ledger_covers_every_part(fit, make_table, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MOST_SAMPLED", 600)
    table = make_table(3000).assign(trust=np.arange(3000) % 100 > 0)
    table = table.assign(
        c=table["c"].astype(str).mask(table.index % 50 == 1, "lost"), y=table["y"].mask(table.index < 1)
    )
    said, _ = fit(write_parts(tmp_path / "parts", cut(table, 3)), "avgm", "--weight", "trust")
    assert said["ledger"] == {
        "rows_read": 3000,
        "rows_used": 2970,
        "rows_left_out": {"with no value for 'y'": 1, "of zero weight": 29},
        "cells": [{"column": "c", "fault": "unreadable", "count": 60}],
    }
