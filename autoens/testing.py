"""The learner contract, as a check that plugin authors can run."""

import time
from collections.abc import Iterator
from dataclasses import replace

import cloudpickle
import numpy as np
import pandas as pd

from autoens.core.learner import ANY_TASK, USUAL_TASKS, Learner, Params
from autoens.core.task import Task
from autoens.engine.fit import Candidate, Fit, FitRequest, Shared, run_fit
from autoens.plans.plan import Plan
from autoens.plans.splits import Split
from autoens.search.study import quiet_study
from autoens.table.prepare import prepare

ROWS, TRAINING_ROWS = 400, 300


def sample_task(kind: str, source: bool = False) -> Task:
    """A small learnable table with a number that has gaps, and a category."""
    rng = np.random.default_rng(0)
    size, tilt, colour = rng.normal(size=ROWS), rng.normal(size=ROWS), rng.choice(["red", "green", "blue"], ROWS)
    signal = 2 * size + tilt + (colour == "red") + rng.normal(scale=0.5, size=ROWS)
    table = pd.DataFrame({"size": size, "tilt": np.where(rng.random(ROWS) < 0.1, np.nan, tilt), "colour": colour})
    y = {"binary": signal > 0, "multiclass": np.digitize(signal, [-1, 1.5]), "regression": signal}[kind]
    return prepare(table, y, task=kind, source=source).task


def check_learner(learner: Learner) -> None:
    """Check that a learner keeps the contract, on a small table for each built-in kind of task that it supports.

    Its models must beat the base rate, be the same for the same seed, predict a row alone as in a batch, and survive
    pickling. It must fit with weights, without validation rows, with a class absent, with no time left, and at a point
    of its search space.

    Parameters
    ----------
    learner : Learner

    Raises
    ------
    AssertionError
        Naming the task and the first check that failed.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from autoens.plugin import check_learner, from_sklearn
    >>> check_learner(from_sklearn("ridge", regressor=Ridge()))
    """
    learner = cloudpickle.loads(cloudpickle.dumps(learner))
    for kind in USUAL_TASKS if learner.tasks == ANY_TASK else [kind for kind in USUAL_TASKS if kind in learner.tasks]:
        for promise, kept in _promises(learner, sample_task(kind, learner.wants_source)):
            if not kept:
                raise AssertionError(f"on a {kind} task, the learner {learner.name!r} does not {promise}")


def _promises(learner: Learner, task: Task) -> Iterator[tuple[str, object]]:
    train, valid = np.split(np.arange(ROWS), [TRAINING_ROWS])
    new = task.take(valid)

    def fitted(task: Task = task, params: Params | None = None, rows: np.ndarray = train, **request: float) -> Fit:
        shared = Shared(Plan(task, [Split(rows, valid)], "", refit=True), {learner.name: learner})
        candidate = Candidate(learner.name, learner.name, params or {})
        try:
            return run_fit(shared, FitRequest(candidate, int(request.get("fit", 0)), request.get("seconds", np.inf)))
        except Exception as error:
            raise AssertionError(
                f"on a {task.objective.kind} task, the learner {learner.name!r} fails: {error}"
            ) from error

    def sound(fit: Fit) -> bool:
        predictions = fit.model.predict(new.rows)
        proper = not task.objective.fault_in(predictions, task, new)
        return predictions.shape == (len(new), task.width) and bool(np.isfinite(predictions).all()) and proper

    first = fitted()
    yield "predict one finite number, or one probability per class", sound(first)
    predictions = first.model.predict(new.rows)
    chance = np.tile(task.base_rate, (len(new), 1))
    yield "beat the base rate", np.square(predictions - new.targets).sum() < np.square(chance - new.targets).sum()
    if first.held_out is not None:
        losses = [new.losses(guess).mean() for guess in (predictions, first.held_out)]
        yield "show the stopper the predictions of the model that it returns", losses[0] <= 1.1 * losses[1]
    yield "give the same model for the same seed", np.array_equal(fitted().model.predict(new.rows), predictions)
    alone = np.vstack([first.model.predict(new.rows.take(slice(row, row + 1))) for row in range(5)])
    yield "predict a row alone as in a batch", np.allclose(alone, predictions[:5], atol=1e-6)
    copy = cloudpickle.loads(cloudpickle.dumps(first.model))
    yield "survive the trip from a worker", np.array_equal(copy.predict(new.rows), predictions)
    yield "fit without validation rows", sound(fitted(fit=1))
    yield "fit with weights", sound(fitted(replace(task, weight=np.linspace(0.5, 2, ROWS))))
    yield "fit rows that lack a class", sound(fitted(rows=train[task.y[train] != 1]))
    started = time.time()
    yield "return a model when its time is already up", sound(fitted(seconds=0)) and time.time() < started + 10
    if learner.space:
        yield "fit a point of its search space", sound(fitted(params=learner.space(quiet_study(0).ask())))
