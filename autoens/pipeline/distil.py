"""Teaches one small model to imitate an ensemble, and measures what is lost.

Each student is fitted twice. One copy imitates the first fold's models and is scored on that fold's rows, which
neither it nor its teacher has seen. The other imitates the whole ensemble, and is kept.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from autoens.assess.conformal import calibrate
from autoens.assess.diagnostics import curves
from autoens.assess.score import decided, jackknife, margin
from autoens.combine.weighted import Weighted
from autoens.core.ensemble import Ensemble, Member
from autoens.core.errors import AutoEnsError
from autoens.core.insights import Insights
from autoens.core.rows import Array, Rows
from autoens.core.stopping import row_losses
from autoens.core.task import Task
from autoens.engine.workers import Workers
from autoens.pipeline.conclusion import Conclusion
from autoens.pipeline.training import Training, timetable_for
from autoens.plans.plan import Plan
from autoens.plans.splits import Split

TEACHER_SHARE = 0.6  # of the budget
FEWEST_ROWS, MOST_ROWS = 6_000, 60_000
LABELLING_SHARE = 0.2  # of the time left
NEIGHBOURS = 12
LEAST_PROBABILITY = 0.005
CHECKED_SHARE = 0.08
POOR_TEACHER = 1.05  # with less skill than this, a student's loss of half of it may be chance


def nearby_rows(rows: Rows, count: int, rng: np.random.Generator) -> tuple[Rows, Array]:
    """The rows, then mixtures of a row and a neighbour (after Buciluă et al. 2006); and the row that each came from."""
    parents = np.resize(rng.permutation(len(rows)), count)
    mixed, made = rows.take(parents), slice(min(len(rows), count), count)
    sketch = rows.dense @ rng.normal(size=(rows.layout.dense_width, 16)).astype(np.float32)
    drawn = rng.integers(len(rows), size=(len(parents[made]), NEIGHBOURS))
    distances = np.square(sketch[drawn] - sketch[parents[made], None]).sum(axis=2)
    own, other = mixed.values[made], rows.values[drawn[np.arange(len(drawn)), distances.argmin(axis=1)]]
    pull = (rng.random(own.shape) < 0.3).astype(np.float32)
    fractional = np.flatnonzero((np.nan_to_num(rows.numbers[:2000]) % 1).any(axis=0))
    pull[:, fractional] *= rng.random((len(own), len(fractional)), np.float32)
    mixed.values[made] = np.where(pull == 1, other, np.where(pull == 0, own, own + pull * (other - own)))
    return mixed, parents


def lessons(teacher: Ensemble, task: Task, count: int, rng: np.random.Generator) -> Task:
    """Rows labelled by the teacher. A class's probability becomes the weight of a copy of the row."""
    rows, parents = nearby_rows(task.rows, count, rng)
    answers, weight = teacher.predict(rows), task.relative_weight[parents]
    if not task.n_classes:
        return Task(rows, answers[:, 0], weight=weight, groups=np.arange(count))
    row, label = np.nonzero(answers >= np.minimum(LEAST_PROBABILITY, answers.max(axis=1, keepdims=True)))
    return replace(task, rows=rows.take(row), y=label, weight=weight[row] * answers[row, label], groups=row, time=None)


def _two_courses(first: Task, second: Task, rng: np.random.Generator) -> Plan:
    def both(part: Any) -> Array:
        return np.concatenate([part(first), part(second)])

    words = first.rows.words
    if words is not None:
        from scipy import sparse

        words = sparse.vstack([words, second.rows.words], "csr")
    rows = Rows(both(lambda task: task.rows.values), first.rows.layout, words)
    y, weight, groups = (both(attrgetter(name)) for name in ("y", "weight", "groups"))
    task = replace(first, rows=rows, y=y, weight=weight, groups=groups)
    checked = (rng.random(task.units.max() + 1) < CHECKED_SHARE)[task.units]
    courses = (np.arange(len(task)) < len(first), np.arange(len(task)) >= len(first))
    return Plan(
        task, [Split(np.flatnonzero(own & ~checked), np.flatnonzero(own & checked)) for own in courses], "", False
    )


def distil(training: Training, teacher: Conclusion, workers: Workers) -> Conclusion:
    plan, run, metric, recipe = training.plan, training.run, training.metric, training.settings.recipe
    assert recipe.distil
    rng, (train, valid) = np.random.default_rng(run.seed), plan.first[0]
    rehearsal = Ensemble(tuple(Member(one.name, (one.fits[0].model,)) for one in teacher.members), teacher.blend)
    seconds = timetable_for(run, plan).left
    affordable = (
        LABELLING_SHARE * min(seconds, 600) * workers.slots * 1e9 / (teacher.ensemble.cost + rehearsal.cost + 2000)
    )
    count = int(np.clip(min(4 * len(plan.task), affordable), FEWEST_ROWS, MOST_ROWS))
    courses = _two_courses(
        lessons(rehearsal, plan.task.take(train), count, rng), lessons(teacher.ensemble, plan.task, count, rng), rng
    )

    students = recipe.distil.learners
    if run.budget is not None:
        effort = max(0.75 * timetable_for(run, plan).left * min(workers.slots / (2 * len(students)), 1), 0.05)
        students = [student.model_copy(update={"effort": student.effort or effort}) for student in students]
    school = recipe.model_copy(update={"learners": students, "search": None})
    lesson = Training(courses, metric, replace(training.settings, recipe=school, journal=None), run)
    pupils = []
    with suppress(AutoEnsError, KeyboardInterrupt):  # no student finished, and the teacher must not be lost
        pupils = [pupil for pupil in lesson.attempts(workers) if len(pupil.folds) == 2]
    if not pupils:
        return replace(
            teacher, warnings=[*teacher.warnings, "No distilled model was finished, so the whole ensemble is kept."]
        )
    best = min(
        pupils, key=lambda pupil: row_losses(courses.task.take(courses.predicted), pupil.held_out, metric.loss).mean()
    )

    unseen = plan.task.take(valid)
    theirs, *copies = (model.predict(unseen.rows) for model in (rehearsal, best.fits[0].model, best.fits[1].model))
    ours = max(
        copies, key=lambda own: row_losses(unseen, own, metric.loss).mean()
    )  # time may have cut the kept one short
    student_loss, teacher_loss, no_skill = (
        row_losses(unseen, np.broadcast_to(own, theirs.shape), metric.loss).mean()
        for own in (ours, theirs, unseen.base_rate)
    )
    if student_loss > (teacher_loss + no_skill) / 2 > POOR_TEACHER * teacher_loss:
        return replace(
            teacher, warnings=[*teacher.warnings, "The distilled model was poor, so the whole ensemble is kept."]
        )
    answers = [decided(predictions, teacher.class_factors) for predictions in (ours, theirs)]
    change = metric(unseen, answers[0]) - metric(unseen, answers[1])
    doubt = margin(jackknife(unseen, metric, answers[0]) - jackknife(unseen, metric, answers[1]))
    score, reach = teacher.score + change, np.hypot((teacher.interval[1] - teacher.interval[0]) / 2, doubt)
    low, score, high = np.clip([score - reach, score, score + reach], *metric.bounds).tolist()
    student = Ensemble((Member(f"distilled-{best.name}", (best.fits[1].model,)),), Weighted(np.ones(1)))
    note = (
        f"The members below were distilled into one {best.candidate.learner} model, about "
        f"{teacher.ensemble.cost / student.cost:.0f} times as quick. That changed {metric.name} by {change:+.3g} "
        f"(give or take {doubt:.2g}), from {teacher.score:.4g}."
    )
    kept = {name: getattr(teacher.insights, name) for name in ("importances", "diversity", "families")}
    return replace(
        teacher,
        student=student,
        score=score,
        interval=(low, high),
        assessed_rows=len(unseen),
        conformal=calibrate(unseen, ours),
        insights=Insights(**kept, **curves(unseen, ours, answers[0])),
        notes=[*teacher.notes, note],
    )
