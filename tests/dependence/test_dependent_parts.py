"""A table in parts honours groups, time and copies, though no process sees all its rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dependent import QUIETLY, days, recipe

RECIPE = 'learners = [{ name = "extra-trees", params = { n_estimators = 20 } }]\nplan = { subsets = 2 }'


def fit_in_parts(call, table, *options):
    Path("parts").mkdir(exist_ok=True)
    for number in range(4):
        table[number::4].to_parquet(f"parts/{number}.parquet", index=False)
    recipe(RECIPE)
    status, out, messages = call("fit", "parts", *QUIETLY, "--json", *options)
    assert not status and "Fitting in parts" in messages, messages
    return json.loads(out)


def patients(spread):
    rng, who = np.random.default_rng(0), np.arange(1500).repeat(6)
    table = pd.DataFrame(rng.normal(size=(1500, 6))[who] + spread * rng.normal(size=(len(who), 6))).add_prefix("x")
    return table.assign(patient=[f"P{one}" for one in who], y=rng.integers(2, size=1500)[who])


def test_groups(call):
    table = patients(spread=0.05)
    plain, grouped = fit_in_parts(call, table), fit_in_parts(call, table, "--group", "patient")
    assert plain["score"] > 0.9 and grouped["interval"][0] < 0.5 < grouped["interval"][1]


def test_copies_with_ids_of_their_own(call):
    table = patients(spread=0).drop(columns="patient")
    low, high = fit_in_parts(call, table.assign(id=np.arange(len(table))), "--target", "y")["interval"]
    assert low < 0.5 < high


@pytest.mark.parametrize("more", [(), ("--group", "shop")])
def test_time(call, more):
    rng, day = np.random.default_rng(0), np.arange(9000) // 9
    table = pd.DataFrame(
        {"date": days(day), "shop": rng.integers(60, size=9000), "y": np.cumsum(rng.normal(size=1000))[day]}
    )
    assert fit_in_parts(call, table, "--time", "date", *more)["score"] > 3 * fit_in_parts(call, table)["score"]
