"""Teaches one small model to imitate an ensemble, and measures what is lost.

Each student is fitted twice. One copy imitates the first fold's models and is scored on that fold's rows, which
neither it nor its teacher has seen. The other imitates the whole ensemble, and is kept.
"""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from autoens.assess.score import decided, jackknife, margin
from autoens.core.ensemble import Ensemble, Member, cost_of
from autoens.core.errors import AutoEnsError
from autoens.core.insights import Insights
from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.engine.trial import Trial
from autoens.engine.workers import Workers
from autoens.pipeline.conclusion import Conclusion
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import run_trials
from autoens.pipeline.workers import open_workers
from autoens.plans.plan import Plan
from autoens.plans.splits import Split
from autoens.plans.validation import stacked_rows

FEWEST_ROWS, MOST_ROWS = 6_000, 60_000
ROWS_PER_REAL_ROW = 4
NANOSECONDS_TO_MAKE_A_ROW = 2000
NEIGHBOURS, SKETCH_DIMENSIONS = 12, 16
MIXED_SHARE = 0.3  # of a row's cells, which come from its neighbour
CHECKED_SHARE = 0.08  # of the rows, on which a student stops early
POOR_TEACHER = 1.05  # with less skill than this, a student's loss of half of it may be chance


def nearby_rows(rows: Rows, count: int, rng: np.random.Generator) -> tuple[Rows, Array]:
    """The rows, then mixtures of a row and a neighbour (after Buciluă et al. 2006); and the row that each came from."""
    parents = np.resize(rng.permutation(len(rows)), count)
    mixed, made = rows.take(parents), slice(min(len(rows), count), count)
    sketch = rows.dense @ rng.normal(size=(rows.layout.dense_width, SKETCH_DIMENSIONS)).astype(np.float32)
    drawn = rng.integers(len(rows), size=(len(parents[made]), NEIGHBOURS))
    distances = np.square(sketch[drawn] - sketch[parents[made], None]).sum(axis=2)
    own, other = mixed.values[made], rows.values[drawn[np.arange(len(drawn)), distances.argmin(axis=1)]]
    pull = (rng.random(own.shape) < MIXED_SHARE).astype(np.float32)
    fractional = np.flatnonzero((np.nan_to_num(rows.numbers[:2000]) % 1).any(axis=0))
    pull[:, fractional] *= rng.random((len(own), len(fractional)), np.float32)
    mixed.values[made] = np.where(pull == 1, other, np.where(pull == 0, own, own + pull * (other - own)))
    return mixed, parents


def labelled_by(teacher: Ensemble, task: Task, count: int, rng: np.random.Generator) -> Task:
    """Make rows near the task's own, labelled by the teacher."""
    rows, parents = nearby_rows(task.rows, count, rng)
    row, y, weight = task.objective.imitation(teacher.predict(rows))
    return Task(rows.take(row), y, task.objective, task.relative_weight[parents][row] * weight, groups=row)


def _student_plan(first: Task, second: Task, rng: np.random.Generator) -> Plan:
    """A plan whose two folds are these two tasks."""

    def both(part: Any) -> Array:
        return np.concatenate([part(first), part(second)])

    rows = replace(stacked_rows(first.rows, second.rows), source=None)
    y, weight, groups = (both(attrgetter(name)) for name in ("y", "weight", "groups"))
    task = replace(first, rows=rows, y=y, weight=weight, groups=groups)
    checked = (rng.random(task.units.max() + 1) < CHECKED_SHARE)[task.units]
    sides = (np.arange(len(task)) < len(first), np.arange(len(task)) >= len(first))
    return Plan(
        task, [Split(np.flatnonzero(own & ~checked), np.flatnonzero(own & checked)) for own in sides], "", False
    )


def distil(setup: Setup, teacher: Conclusion, interrupted: Callable[[], bool]) -> Conclusion:
    """Put the best student in the ensemble's place, unless none finishes or it is poor."""
    members = tuple(Member(member.name, (member.fits[0].model,)) for member in teacher.members)
    first_fold = Ensemble(members, teacher.blend, setup.plan.task.objective)
    with open_workers(setup.settings) as workers:
        student = _best_student(setup, first_fold, teacher.ensemble, workers, interrupted)
    if student is None:
        return teacher.warned("No distilled model was finished, so the whole ensemble is kept.")
    unseen = setup.plan.task.take(setup.plan.first[0].valid)

    def loss(predictions: Array) -> float:
        return unseen.losses(np.broadcast_to(predictions, unseen.targets.shape)).mean()

    # The worse copy is scored, since time may have cut the kept one short.
    ours = max((fit.model.predict(unseen.rows) for fit in student.fits.values()), key=loss)
    theirs = first_fold.predict(unseen.rows)
    if loss(ours) > (loss(theirs) + loss(unseen.objective.baseline(unseen))) / 2 > POOR_TEACHER * loss(theirs):
        return teacher.warned("The distilled model was poor, so the whole ensemble is kept.")
    return _with_student(teacher, student, unseen, ours, theirs)


def _best_student(
    setup: Setup, first_fold: Ensemble, whole: Ensemble, workers: Workers, interrupted: Callable[[], bool]
) -> Trial | None:
    task, recipe, rng = setup.plan.task, setup.settings.recipe, np.random.default_rng(setup.settings.seed)
    assert recipe.distil
    schedule = setup.budget.for_trials(setup.plan.held_out_cells)
    affordable = (
        schedule.for_labelling(workers.slots) * 1e9 / (whole.cost + first_fold.cost + NANOSECONDS_TO_MAKE_A_ROW)
    )
    count = int(np.clip(min(ROWS_PER_REAL_ROW * len(task), affordable), FEWEST_ROWS, MOST_ROWS))
    seen = task.take(setup.plan.first[0].train)
    plan = _student_plan(labelled_by(first_fold, seen, count, rng), labelled_by(whole, task, count, rng), rng)
    effort = schedule.for_students(plan.n_fits * len(recipe.distil.learners), workers.slots)
    specs = [spec.model_copy(update={"effort": spec.effort or effort}) for spec in recipe.distil.learners]
    recipe = recipe.model_copy(update={"learners": specs, "search": None, "distil": None})
    own = replace(setup, plan=plan, settings=replace(setup.settings, recipe=recipe, earlier=None), suspects=())
    try:
        trials = run_trials(own, workers, interrupted=interrupted)
    except AutoEnsError, KeyboardInterrupt:  # the teacher must not be lost
        return None
    students, checked = [one for one in trials.usable if len(one.folds) == plan.n_folds], plan.task.take(plan.predicted)
    return min(students, key=lambda student: checked.losses(student.held_out).mean(), default=None)


def _with_student(teacher: Conclusion, student: Trial, unseen: Task, ours: Array, theirs: Array) -> Conclusion:
    """The teacher's score, moved by the difference between the two on rows that neither has seen."""
    metric, kept = teacher.level_one.metric, Member(f"distilled-{student.name}", (student.fits[1].model,))
    answers = [decided(predictions, teacher.class_factors) for predictions in (ours, theirs)]
    change = metric(unseen, answers[0]) - metric(unseen, answers[1])
    doubt = margin(jackknife(unseen, metric, answers[0]) - jackknife(unseen, metric, answers[1]))
    score, reach = teacher.score + change, np.hypot((teacher.interval[1] - teacher.interval[0]) / 2, doubt)
    low, score, high = np.clip([score - reach, score, score + reach], *metric.bounds).tolist()
    note = (
        f"The members below were distilled into one {student.candidate.learner} model, about "
        f"{teacher.ensemble.cost / cost_of(kept.models):.0f} times as quick. That changed {metric.name} by "
        f"{change:+.3g} (give or take {doubt:.2g}), from {teacher.score:.4g}."
    )
    of_members = {name: getattr(teacher.insights, name) for name in ("importances", "diversity", "families")}
    return replace(
        teacher,
        stand_in=kept,
        score=score,
        interval=(low, high),
        assessed_rows=len(unseen),
        conformal=unseen.objective.calibrate(unseen, ours),
        insights=Insights(**of_members, **unseen.objective.curves(unseen, ours, answers[0])),
        notes=(*teacher.notes, note),
    )
