"""How time is shared out, on a simulated clock and simulated cores, so that an hour takes a moment."""

import math
from collections import defaultdict, deque
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np
import pytest
from tasks import objective_of

from autoens.core.budget import Budget
from autoens.core.clock import Clock
from autoens.core.schedule import Schedule
from autoens.engine.fit import Candidate, Fit
from autoens.engine.trial import Trial
from autoens.pipeline.settings import Settings
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import run_trials
from autoens.plans.choose import choose_plan
from autoens.plans.plan import Plan
from autoens.plugin import Constant, Learner, Rows, Task
from autoens.recipe import Recipe
from autoens.search.listed import ListedShards


@dataclass
class Call:
    future: Future
    request: object
    began: float = math.inf
    ends: float = math.inf


class Blending(Future):
    def __init__(self, machine):
        super().__init__()
        self.machine = machine

    def result(self):
        self.machine.waits += not self.done()
        return next(result for _, future, result in self.machine.asides if future is self)


class Machine(Clock):
    """Workers and their clock. A fit takes `cost(request)` seconds, unless it obeys a deadline that comes sooner."""

    def __init__(self, slots, cost=lambda request: request.candidate.effort, deaf=()):
        self.slots, self.cost, self.deaf = slots, cost, deaf
        self.time, self.busy, self.calls, self.done = 0.0, 0.0, [], []
        self.asides, self.waits = [], 0

    def now(self):
        return self.time

    def aside(self, work):
        """A blend takes half a second, beside the workers."""
        self.asides.append((self.time + 0.5, future := Blending(self), work()))
        return future

    def share(self, shared):
        self.plan = shared.plan

    def submit(self, function, request):
        self.calls.append(Call(Future(), request))
        return self.calls[-1].future

    def abort(self, future):
        self.calls = [call for call in self.calls if call.future is not future]

    def wait(self, futures, seconds):
        running = self.calls[: self.slots]
        for call in running:
            if not call.future.running():
                call.future.set_running_or_notify_cancel()
                call.began, call.ends = self.time, self.time + self.cost(call.request)
                if call.request.candidate.learner not in self.deaf:
                    call.ends = min(call.ends, call.request.deadline(self.time).moment)
        step = min(seconds, min(call.ends for call in running) - self.time)
        self.time, self.busy = self.time + step, self.busy + step * len(running)
        for end, future, result in self.asides:
            if end <= self.time and not future.done():
                future.set_result(result)
        ended = [call for call in running if call.ends <= self.time + 1e-9]
        for call in ended:
            self.abort(call.future)
            self.done.append(call)
            call.future.set_result(self.result(call))
        return {call.future for call in ended}

    def result(self, call):
        candidate, fold = call.request.candidate, call.request.fit
        truth = self.plan.task.targets[self.plan.splits(candidate.repeat)[fold].valid]
        noise = np.random.default_rng([candidate.seed, fold]).normal(size=truth.shape)
        error = 3 if candidate.params.get("poor") else 1
        return Fit(Constant(np.zeros(1)), truth + error * noise, {}, 0, call.ends - call.began)


def simulate(machine, seconds, names=("a", "b", "c"), space=lambda trial: {}, grow=None, portfolio=(), **tables):
    rng = np.random.default_rng(0)
    task = Task(Rows.of_numbers(rng.normal(size=(300, 2))), rng.normal(size=300), objective_of(0))
    recipe = Recipe.model_validate({"learners": list(names), "plan": {"folds": 5}} | (tables or {"search": {}}))
    learners = {name: Learner(name, None, space, grow=grow, portfolio=portfolio) for name in names}
    settings = Settings(recipe, "simulated", own_learners=learners, budget=seconds)
    plan = choose_plan(task, recipe.plan, None, math.inf, 0)
    setup = Setup(plan, task.objective.metrics[0], settings, Budget(seconds, 0, machine))
    return run_trials(setup, machine), setup.budget


def statuses(trials):
    return [outcome.status for outcome in trials.outcomes.values()]


@pytest.mark.parametrize("seconds", [15, 60, 600])
@pytest.mark.parametrize("cores", [1, 2, 16, 64])
def test_a_search_keeps_its_cores_busy_wastes_little_and_ends_in_time(cores, seconds):
    trials, budget = simulate(machine := Machine(cores), seconds)
    assert machine.time <= 1.01 * seconds < budget.deadline
    assert machine.busy > 0.9 * cores * seconds
    in_finished = sum(outcome.seconds for outcome in trials.outcomes.values() if outcome.status == "finished")
    assert in_finished > 0.9 * machine.busy


def test_more_cores_buy_both_more_trials_and_longer_ones():
    runs = [simulate(Machine(cores), 60)[0].outcomes.values() for cores in (2, 16, 64)]
    counts, longest = [len(run) for run in runs], [max(outcome.seconds for outcome in run) for run in runs]
    assert counts[0] < counts[1] < counts[2] and longest[0] < longest[1] < longest[2]


@pytest.mark.parametrize("cores", [16, 64])
def test_on_many_cores_results_come_early_and_steer_most_of_the_work(cores):
    def space(trial):
        return {"poor": trial.suggest_float("x", 0, 1) > 0.5}

    trials, _ = simulate(machine := Machine(cores), 60, space=space)
    first = min(outcome.elapsed for outcome in trials.outcomes.values())
    assert first < 8 and machine.waits == 1
    informed = [call for call in machine.done if call.request.candidate.repeat > 2 * cores / 5]
    assert min(call.began for call in informed) >= first
    assert sum(call.ends - call.began for call in informed) > 0.7 * machine.busy


def test_with_no_limit_64_cores_are_used():
    machine = Machine(64, lambda request: 1)
    simulate(machine, None, [f"learner{number}" for number in range(18)], search={"trials": 200})
    assert sum(call.began == 0 for call in machine.done) == 64
    assert machine.busy > 0.55 * 64 * machine.time  # a tuned trial starts with only its warm-up folds


def test_a_heavy_member_is_tried_again_with_more_effort():
    machine = Machine(2)
    simulate(machine, 300, ["a", "b"], lambda trial: {"x": trial.suggest_float("x", 0, 1)})
    efforts = defaultdict(list)
    for candidate in (call.request.candidate for call in machine.done):
        efforts[candidate.learner, str(candidate.params)].append(candidate.effort)
    assert any(max(own) > 1.5 * own[0] for own in efforts.values())


def test_a_slow_machine_is_measured_and_its_fits_are_no_longer_cut_short():
    machine = Machine(2, lambda request: 3 * request.candidate.effort)
    simulate(machine, 600, ["a"])
    cut_short = [call.ends - call.began < 0.95 * machine.cost(call.request) for call in machine.done]
    assert cut_short[0] and np.mean(cut_short[len(cut_short) // 2 :]) < 0.2


@pytest.mark.parametrize("cores", [2, 16, 64])
def test_a_learner_that_hangs_is_given_up_and_costs_no_deadline(cores):
    machine = Machine(cores, lambda request: 1e9 if request.candidate.learner == "b" else request.candidate.effort, "b")
    trials, _ = simulate(machine, 60)
    assert machine.time < 61 and trials.usable and all(trial.candidate.learner != "b" for trial in trials.usable)


def test_a_first_model_that_is_late_is_waited_for():
    machine = Machine(2, lambda request: 30, deaf="a")
    trials, _ = simulate(machine, 10, ["a"])
    assert trials.late and trials.usable[0].folds and 30 <= machine.time < 33


def test_a_poor_trial_is_pruned_after_its_warm_up():
    def space(trial):
        return {"poor": trial.number % 2 == 1}

    trials, _ = simulate(Machine(2, lambda request: 1), None, ["a"], space, search={"trials": 12})
    pruned = [outcome for outcome in trials.outcomes.values() if outcome.status == "pruned"]
    assert pruned and all(outcome.params["poor"] and len(outcome.fold_scores) == 2 for outcome in pruned)


def test_with_no_limit_the_trials_do_not_depend_on_the_cores_or_on_who_finishes_first():
    def candidates(cores, seed):
        def space(trial):
            return {"x": trial.suggest_float("x", 0, 1)}

        rng = np.random.default_rng(seed)
        trials, _ = simulate(Machine(cores, lambda request: rng.random()), None, space=space, search={"trials": 15})
        return [trial.candidate for trial in trials.outcomes]

    assert candidates(1, 0) == candidates(16, 1) == candidates(64, 2)


@pytest.mark.parametrize("cores", [2, 16, 64])
def test_every_candidate_of_a_list_gets_its_turn(cores):
    machine = Machine(cores)
    trials, _ = simulate(machine, 60, [f"learner{number}" for number in range(30)], description="no search")
    assert statuses(trials) == ["finished"] * 30 and machine.time < 60


def test_shards_share_a_budget_evenly_and_slow_workers_get_less_to_do():
    plan = Plan(Task.of_target(np.zeros(10), objective_of(0)), [], "none", refit=True)
    waiting = deque(Trial(Candidate(f"shard-{number}", "any"), plan) for number in range(20))
    proposer = ListedShards(waiting, Schedule(Machine(2), end=1000), slots=2)
    first = proposer.propose([])
    first.fits[0] = Fit(None, None, {}, stop=7, seconds=first.allowance)
    proposer.tell(first)
    second = proposer.propose([])
    assert 90 < first.allowance == second.allowance < 100
    assert second.candidate.effort < first.candidate.effort < first.allowance


@pytest.mark.parametrize("seconds", [5, 15, 60, 3600])
@pytest.mark.parametrize("cells", [100, 10**7])
def test_the_steps_of_a_budget_come_in_order(seconds, cells):
    budget = Budget(seconds, 0, Machine(1))
    schedule = budget.for_trials(cells)
    assert 0.7 * seconds <= schedule.end < schedule.cutoff < budget.end_of_blending(1, late=False) < budget.deadline
    assert schedule.end < schedule.last_chance < budget.deadline < 1.05 * seconds + 1


def test_a_member_grows_where_its_learner_says_how():
    machine = Machine(2, lambda request: 0.3 * request.candidate.effort)
    simulate(machine, 300, ["a"], grow=lambda params, chosen: {"size": 2 * params.get("size", 1)})
    assert {2, 4} <= {call.request.candidate.params.get("size") for call in machine.done}


def test_an_entry_that_is_of_no_use_to_the_blend_is_pruned():
    entries = [{"number": number, "poor": number > 5} for number in range(9)]
    trials, _ = simulate(Machine(2), 60, ["a"], portfolio=entries)
    ended = {one.params["number"]: one.status for one in trials.outcomes.values() if "number" in one.params}
    assert ended[6] == "pruned" and {ended[number] for number in range(6)} == {"finished"}
