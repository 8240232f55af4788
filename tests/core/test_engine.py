"""Real worker processes, and learners that misbehave in them."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from samples import customers, quick, recipe

import autoens
from autoens.core import machine
from autoens.engine import local
from autoens.engine.process import dismiss_idle
from autoens.registry import registry

FAULTS = {
    "raises": (lambda job: 1 / 0, "ZeroDivisionError"),
    "nan": (lambda job: autoens.plugin.Constant(np.array([np.nan])), "NaN"),
    "crashes": (lambda job: os.abort(), "process died"),
    "hangs": (lambda job: time.sleep(600), "was idle"),
    "spins": (lambda job: all(True for _ in iter(int, 1)), "still running"),
    "hoards": (lambda job: [(np.ones(10_000_000), time.sleep(0.02)) for _ in range(60)], "out of memory"),
}


@pytest.mark.filterwarnings("ignore:the learner .* failed")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_learner_fails_alone(fault, monkeypatch):
    monkeypatch.setattr(local, "usable_memory", lambda: (psutil.Process().memory_info().rss + 1.2e9) / 0.9)
    fit, cause = FAULTS[fault]
    search = recipe('learners = ["linear"]\n[search]\ntrials = 4\nportfolio = false')
    model = autoens.AutoEnsRegressor(
        14, recipe=search, learners=[autoens.Learner(fault, fit), "linear"], tracking=False
    )
    board = model.fit(*customers()).leaderboard_
    failed = board[board.learner == fault]
    assert set(failed.status) == {"failed"} and cause in failed.cause.iloc[0]
    assert model.score(*customers(seed=1)) > 0.6


def test_when_every_learner_fails_the_causes_are_given():
    with pytest.raises(ValueError, match="every learner failed: raises: ZeroDivisionError"):
        quick(autoens.AutoEnsRegressor, learners=[autoens.Learner("raises", FAULTS["raises"][0])]).fit(*customers())


def test_when_the_only_learner_hangs_the_run_ends():
    sleeper = autoens.Learner("hangs", FAULTS["hangs"][0])
    with pytest.raises(ValueError, match="every learner failed: hangs: a fit was idle"):
        autoens.AutoEnsRegressor(5, learners=[sleeper], tracking=False).fit(*customers())


def test_a_combiner_that_hangs_gives_way_to_the_best_candidate(monkeypatch):
    monkeypatch.setitem(registry().combiners, "stuck", autoens.Combiner("stuck", lambda level: time.sleep(600)))
    model = quick(autoens.AutoEnsRegressor, 'learners = ["linear"]\n[combiner]\nmethod = "stuck"', time_budget=5)
    assert model.fit(*customers()).score(*customers(seed=1)) > 0.6


def test_a_containers_limits_are_the_ones_used(folder, monkeypatch):
    (folder / "cpu.max").write_text("100000 100000\n")
    (folder / "memory.max").write_text("2000000000\n")
    monkeypatch.setattr(machine, "CGROUP", folder)
    monkeypatch.setattr(machine, "_container_cores", machine._container_cores.__wrapped__)
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 2e9)


def test_a_fit_has_one_thread_and_nested_jobs_keep_to_their_share(monkeypatch):
    def count_threads(job):
        from threadpoolctl import threadpool_info

        raise ValueError(f"threads: {max(pool['num_threads'] for pool in threadpool_info())}")

    dismiss_idle()
    with pytest.raises(ValueError, match="threads: 1"):
        quick(autoens.AutoEnsRegressor, learners=[autoens.Learner("count", count_threads)], time_budget=5).fit(
            *customers()
        )
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert machine.usable_cores() == 1


def test_with_no_time_limit_one_seed_gives_one_model_on_any_cores():
    X, y = customers(200)
    text = 'learners = ["linear", "kernel", { name = "lightgbm", params = { rounds = 30 } }]\n'
    text += "[plan]\nfolds = 4\n[search]\ntrials = 24"
    one, two, other = (
        quick(autoens.AutoEnsRegressor, text, n_jobs=jobs, random_state=seed).fit(X, y).predict(X)
        for jobs, seed in ((1, 3), (2, 3), (2, 4))
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_the_search_prunes_hopeless_trials_and_stops_when_nothing_is_gained():
    def space(trial):
        return {"alpha": trial.suggest_float("alpha", 1, 1e6, log=True)}

    linear = registry().learners["linear"]
    wide = autoens.Learner("wide", linear.fit, space, linear.defaults)
    board = autoens.AutoEnsRegressor(None, learners=[wide], tracking=False).fit(*customers()).leaderboard_
    pruned = board[board.status == "pruned"]
    assert len(pruned) and min(params["alpha"] for params in pruned.params) > 20
    assert len(board) < 40


def test_the_recipe_of_a_timed_run_retrains_the_same_model(regressor):
    X, y = customers(1500)
    again = quick(autoens.AutoEnsRegressor, regressor.predictor_.summary.recipe, n_jobs=2).fit(X, y)
    assert len(again.leaderboard_) == len(regressor.weights_)
    np.testing.assert_allclose(again.predict(X), regressor.predict(X), atol=1e-6)


def test_an_interrupt_while_blending_still_leaves_a_fitted_model(monkeypatch):
    def interrupted(level):
        if signals:
            signal.raise_signal(signals.pop())
        return autoens.plugin.pool(level)

    signals = [signal.SIGINT]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    monkeypatch.setitem(registry().combiners, "late", autoens.Combiner("late", interrupted))
    model = quick(autoens.AutoEnsRegressor, 'learners = ["linear"]\n[combiner]\nmethod = "late"')
    with pytest.raises(KeyboardInterrupt):
        model.fit(*customers())
    assert model.score(*customers(seed=1)) > 0.6


def test_a_run_with_nothing_by_its_deadline_goes_on_to_the_first_model():
    def slow_to_start(job):
        while time.process_time() < 7:
            pass
        return registry().learners["linear"].fit(job)

    dismiss_idle()
    model = autoens.AutoEnsRegressor(
        5, learners=[autoens.Learner("slow", slow_to_start, defaults={"alpha": 1.0})], tracking=False
    )
    with pytest.warns(autoens.AutoEnsWarning, match="The fit was late"):
        model.fit(*customers())
    assert model.score(*customers(seed=1)) > 0.6 and np.isfinite(model.cv_score_)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a way to share one core")
def test_time_spent_waiting_for_a_core_is_not_held_against_a_fit():
    def work(shared, seconds):
        os.sched_setaffinity(0, {core})
        until = time.process_time() + seconds
        while time.process_time() < until:
            pass

    core = min(os.sched_getaffinity(0))
    spin = f"import os; os.sched_setaffinity(0, {{{core}}})\nwhile True: pass"
    rivals, workers = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(4)], local.LocalWorkers(1)
    try:
        workers.share(None)
        workers.submit(work, 0).result()
        started, future, usage = time.time(), workers.submit(work, 0.6), (0, 0)
        while not future.done():
            usage = max(usage, workers.usage(future))
            time.sleep(0.05)
        assert 0.3 < sum(usage) < (time.time() - started) / 2
    finally:
        workers.close()
        dismiss_idle()
        for rival in rivals:
            rival.kill()
            rival.wait()
