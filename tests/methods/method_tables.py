"""Small tables, and a learner that records what it was shown."""

import numpy as np
import pandas as pd

import autoens

KINDS = ("binary", "multiclass", "regression")


def mixed_table(kind, rows=240, seed=0):
    """Numbers and a category, both with gaps."""
    rng = np.random.default_rng(seed)
    size, tilt, colour = rng.normal(size=rows), rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    signal = 2 * size + np.abs(tilt) + (colour == "red") + rng.normal(scale=0.5, size=rows)
    table = pd.DataFrame({"size": size, "tilt": tilt, "colour": colour}).mask(rng.random((rows, 3)) < [0, 0.1, 0.1])
    labels = np.array(["low", "middle", "high"])[np.digitize(signal, [0, 2])]
    return table, {"binary": signal > 1, "multiclass": labels, "regression": signal}[kind]


def plane(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, X @ [1, -2, 0.5] + rng.normal(size=rows)


def spy(jobs, name="spy"):
    def fit(job):
        jobs.append(job)
        return autoens.plugin.Constant(job.train.base_rate)

    return autoens.Learner(name, fit)
