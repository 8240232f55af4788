"""The default Super Learner: non-negative weights, shrunk by the amount of data, for members worth their cost.

Each candidate is a departure from the baseline, in the objective's scores. So the sum of the weights calibrates the
predictions, and on pure noise the ensemble falls back to the baseline. Coefficients are terms x candidates; the last
term's are the weights, and any others may have either sign.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from autoens.combine.newton import Likelihood, Solution, bounded_minimum
from autoens.combine.search import search_weights
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.combiner import LevelOne
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

RIDGE = 3.0  # on the weights, in units of one row's log likelihood
EVENNESS = 30.0  # likewise, on how far they are from the mean weight of their learner's candidates
ACROSS_LEARNERS = 0.2  # the share of that penalty on how far they are from the mean of all
SIGNED_RIDGE = 10.0  # on the other terms
TOLERANCE = {"least_gain": 1e-3, "least_step": 1e-4}
MOST_CELLS = 150_000  # rows x width; more would not move the weights
FEWEST_SAMPLED = 750
WORTH = 7e-5  # the share of the loss that a microsecond of prediction per row must save
FREE_MEGABYTES = 40  # of a member; each one more has the price of a microsecond
LEAST_GAIN = 0.02  # in log likelihood, of any member
UNTRIMMED_PRICE = 1e-9  # keeps the order of the prices, for a cap that must still be met
# In log likelihood: what the best blend of many candidates can gain on pure noise, and how sharply doubt falls past it.
LUCKY_GAIN, LUCK_SCALE = 7.0, 2.0
TRACE = 1e-3  # the weight of the one member that is kept when none beats the baseline
SEARCH_STEPS, MOST_SEARCHED, LEAST_SEARCH_GAIN = (0.3, 0.3, 0.1, 0.1, 0.03), 8, 1e-3
SWAMPED = 0.9  # the share of the blend's error under which the plain mean is the better start
SEARCH_SHIFT = 3  # typical errors by which a step of 1 moves the intercept


def pool(level_one: LevelOne) -> Blend:
    """Fit the default combiner: non-negative weights, shrunk towards the baseline.

    Parameters
    ----------
    level_one : LevelOne
        Its option `trim`, true by default, drops members whose gain is not worth their prediction time and size.
        `max_predict_ms` caps the time that one core takes for 1,000 rows. `evenness`, 30 by default, is how strongly
        weights are drawn to each other, most of all those of one learner.

    Returns
    -------
    Blend
    """
    count, rows, width = level_one.predictions.shape
    if not rows:
        raise AutoEnsError("the pool combiner learns from folds or a hold-out, and the plan has neither")
    level_one, options = level_one.sample(max(MOST_CELLS // width, FEWEST_SAMPLED)), level_one.options
    cap, trim = 1000.0 * options.get("max_predict_ms", np.inf), options.get("trim", True)
    allowed = np.arange(count)
    if level_one.costs is not None and cap < np.inf:
        allowed = np.flatnonzero(level_one.costs <= max(cap, level_one.costs.min()))
    offered = level_one if len(allowed) == count else level_one.of(allowed)
    likelihood = _likelihood(offered)
    solution = _solve(likelihood, len(allowed))
    found = solution.coefficients.reshape(-1, len(allowed))
    if offered.costs is not None and (trim or cap < np.inf):
        excess = 0 if offered.sizes is None else np.maximum(offered.sizes / 1e6 - FREE_MEGABYTES, 0)
        price = LEAST_GAIN + WORTH * abs(solution.loss) * (offered.costs / 1000 + excess)
        found = _trim(found, solution.curvature, price if trim else UNTRIMMED_PRICE * price, offered.costs, cap)
    found = _solve_among_members(found, offered)
    if found.any():
        found *= _chance_of_skill(found, offered)
    else:
        found[-1, np.argmin(likelihood.derivatives(found.ravel())[0][-len(allowed) :])] = TRACE
    coefficients = np.zeros((len(found), count))
    coefficients[:, allowed] = found
    blend, metric = level_one.task.objective.blend(level_one.task, coefficients), level_one.metric
    return blend if metric.served_by_loss or metric.of_labels else _tune_on_metric(blend, level_one, likelihood.unit)


def _likelihood(level_one: LevelOne) -> Likelihood:
    task, objective, count = level_one.task, level_one.task.objective, len(level_one.predictions)
    units = objective.blend_units(task, level_one.predictions)
    pairs = zip(*map(objective.blend_terms, (level_one.predictions, objective.baseline(task))), strict=True)
    terms = np.concatenate([(own - usual) / units.unit for own, usual in pairs], dtype=np.float32)
    targets, penalties = units.standardised(task.targets), _penalties(len(terms), count, RIDGE)
    coupling = np.pad(_unevenness(level_one), (len(terms) - count, 0))
    return Likelihood(objective, terms, targets, task.relative_weight, units.start, units.unit, penalties, coupling)


def _unevenness(level_one: LevelOne) -> Array:
    """Candidates of one learner differ largely by luck, so their mean does better than the luckiest of them."""
    count = len(level_one.predictions)
    learners = np.arange(count) if level_one.learners is None else level_one.learners
    alike = learners[:, None] == learners
    within, across = np.eye(count) - alike / alike.sum(axis=1), np.eye(count) - 1 / count
    return level_one.options.get("evenness", EVENNESS) * (within + ACROSS_LEARNERS * across)


def _penalties(size: int, count: int, ridge: float) -> Array:
    return np.repeat([SIGNED_RIDGE, ridge], [size - count, count])


def _solve(likelihood: Likelihood, count: int, start: Array | None = None) -> Solution:
    if start is None:
        start = np.append(np.zeros(len(likelihood.terms) - count), np.full(count, 1 / count))
    return likelihood.minimise(start, partial(bounded_minimum, bounded=count), **TOLERANCE)


def _gains(found: Array, curvature: Array, used: Array) -> Array:
    """How much the loss would rise without each of these members."""
    active, spread = np.flatnonzero(found), np.eye(found.size)
    spread[np.ix_(active, active)] = np.linalg.inv(curvature[np.ix_(active, active)])
    places, own = np.arange(found.size).reshape(found.shape).T[used], found.T[used, :, None]
    return (own * np.linalg.solve(spread[places[:, :, None], places[:, None]], own)).sum(axis=(1, 2)) / 2


def _trim(found: Array, curvature: Array, price: Array, costs: Array, cap: float) -> Array:
    """Drop, one at a time, the member that gains least for its cost, while that is under its price or over the cap."""
    pull = curvature @ found.ravel()
    while len(used := np.flatnonzero(found.any(axis=0))) > 1:
        gains = _gains(found, curvature, used)
        worst = np.argmin(np.where(costs[used] > cap, -1, gains / price[used]))
        if gains[worst] > price[used[worst]] and costs[used].sum() <= cap:
            break
        kept = np.arange(found.size).reshape(found.shape)[:, np.delete(used, worst)].ravel()
        found = np.zeros_like(found)
        found.flat[kept] = bounded_minimum(curvature[np.ix_(kept, kept)], pull[kept], len(used) - 1)
    return found


def _solve_among_members(found: Array, level_one: LevelOne) -> Array:
    """Solve again without the other candidates, so that retraining just the members gives the same coefficients."""
    found, task = found.copy(), level_one.task
    while (used := np.flatnonzero(found.any(axis=0))).size:
        likelihood = _likelihood(level_one.of(used))
        own, loss, *_ = _solve(likelihood, len(used))
        if (factor := task.objective.ridge_factor(task, (loss - likelihood.penalty(own)) / len(task))) != 1:
            likelihood = replace(likelihood, penalties=_penalties(len(own), len(used), factor * RIDGE))
            own = _solve(likelihood, len(used), own).coefficients
        found[:, used] = own.reshape(-1, len(used))
        if found[:, used].any(axis=0).all():
            break
    return found


def _chance_of_skill(found: Array, level_one: LevelOne) -> float:
    """How likely the blend's gain over the baseline is to be more than luck. With ample evidence it is 1."""
    used, task = np.flatnonzero(found.any(axis=0)), level_one.task
    likelihood, own = _likelihood(level_one.of(used)), found[:, used].ravel()
    gains = likelihood.row_losses(np.zeros_like(own)) - likelihood.row_losses(own)
    # The rows of a group rise and fall together, and so count for less than their number.
    spread = gains - gains.mean()
    design_effect = np.square(np.bincount(task.units, spread)).sum() / max(spread @ spread, 1e-300)
    gain = gains.sum() / max(design_effect, 1) - len(used)  # each weight was fitted to these rows, as in AIC
    return max(float(expit((gain - LUCKY_GAIN) / LUCK_SCALE)), TRACE)


def _tune_on_metric(blend: Blend, level_one: LevelOne, unit: float) -> Blend:
    """For a metric that the loss does not stand in for."""
    task, shift = level_one.task, SEARCH_SHIFT * unit
    is_plain_sum = isinstance(blend, Weighted) and not blend.in_logs
    mean, risk = Weighted(blend.weights / blend.weights.sum()), partial(level_one.metric.risk, task)
    # A mean keeps the positive numbers that a metric may need. An intercept that suits the largest targets can also
    # swamp the smallest, which a relative error weighs as much.
    if is_plain_sum and (
        np.isinf(risk(np.zeros_like(task.targets)))
        or 0 <= risk(level_one.blended(mean)) < SWAMPED * risk(level_one.blended(blend))
    ):
        blend, shift = mean, 0
    heaviest = np.argsort(-blend.weights)[: min(np.count_nonzero(blend.weights), MOST_SEARCHED)]
    return search_weights(level_one, blend, SEARCH_STEPS, heaviest, shift, LEAST_SEARCH_GAIN)
