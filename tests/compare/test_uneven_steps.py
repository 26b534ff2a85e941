"""Comparing runs whose steps are uneven, on seeded simulations."""

import json
from collections import Counter

import numpy as np
import pytest

from frx.compare.timing import mean_step, timing_of
from frx.sources.runs.formats.step_log import HostStep
from frx.sources.runs.passes.steps import summarize_steps
from frx.sources.runs.settings import timeline_settings

TRIES = 200


def simulated(random, steps=100, period=25, pause=40, jitter=0.1, ordinary=1.0, phase=None):
    """Step times in ms. A pause is so many times a step of 20 ms."""
    phase = random.integers(period) if phase is None else phase
    is_pause = np.arange(steps) % period == phase
    return 20 * (ordinary * random.lognormal(0, jitter, steps) + is_pause * pause * random.lognormal(0, jitter, steps))


@pytest.fixture
def timing(setup):
    settings = timeline_settings(setup)

    def call(*runs):
        sides = []
        for times in runs:
            logged = [HostStep(time, profiled=5 <= at <= 10) for at, time in enumerate(times)]
            steps = summarize_steps(logged, settings)
            sides.append(mean_step(steps))
        return timing_of(*sides, settings.limits)

    return call


@pytest.mark.parametrize("jitter", [0.02, 0.2])
@pytest.mark.parametrize(("period", "pause"), [(4, 6), (10, 1), (25, 40), (30, 10), (50, 40)])
def test_a_regression_is_caught_and_equal_runs_are_not_told_apart(timing, period, pause, jitter):
    random = np.random.default_rng(period)

    def verdicts(factor=1.0, **change):
        shape = {"period": period, "pause": pause, "jitter": jitter}
        pairs = ((simulated(random, **shape), factor * simulated(random, **shape, **change)) for _ in range(TRIES))
        return Counter(timing(*pair).verdict for pair in pairs)

    equal = verdicts()
    assert equal["faster"] + equal["slower"] <= 0.05 * TRIES
    assert verdicts(factor=1.5)["slower"] >= 0.95 * TRIES
    assert verdicts(ordinary=1 + 0.5 * (1 + pause / period))["slower"] >= 0.95 * TRIES


def test_pauses_that_come_at_random_are_no_difference(timing):
    random = np.random.default_rng(0)
    runs = ([simulated(random, pause=0) + 800 * (random.random(100) < 0.04) for _ in range(2)] for _ in range(TRIES))
    verdicts = Counter(timing(*pair).verdict for pair in runs)
    assert verdicts["faster"] + verdicts["slower"] <= 0.05 * TRIES


def test_a_slower_evaluation_alone_is_caught(timing):
    random = np.random.default_rng(0)
    assert timing(simulated(random, phase=24), simulated(random, phase=24, pause=80)).verdict == "slower"


def test_the_interval_shrinks_until_it_shows_the_same(timing):
    random = np.random.default_rng(0)
    results = [timing(simulated(random, steps), simulated(random, steps)) for steps in (100, 2000, 20_000)]
    widths = [one.high / one.low for one in results]
    assert (results[0].verdict, results[-1].verdict, widths) == ("inconclusive", "same", sorted(widths, reverse=True))


@pytest.fixture
def bundle(write):
    def call(name, times, count=1):
        step = {"event_type": "step", "frx": 1, "pid": 1, "kind": "update", "count": count}
        lines = [json.dumps(step | {"duration_ns": int(time * 1e6 * count)}, separators=(",", ":")) for time in times]
        return write("\n".join(lines) + "\n", f"{name}/raw/trace.jsonl").parents[1]

    return call


def test_the_same_evaluation_on_both_sides_hides_no_regression(run, write, bundle):
    random = np.random.default_rng(0)
    fast, slow = (bundle(f"x{n}", simulated(random, jitter=0.01, ordinary=n, phase=24)) for n in (1, 3))
    result = run("compare", fast, slow, "--json").json
    assert (result["verdict"], 1 / result["speedup"]) == ("slower", pytest.approx(1.77, abs=0.03))
    assert result["interval"][0] < result["speedup"] < result["interval"][1]
    saved = run("analyze", fast, "--json").json
    assert run("check", slow, "--baseline", write(json.dumps(saved), "new.json"), "--max-regression", "5%").status == 3
    del saved["steps"]["variation"]  # as the first release saved it
    gate = run("check", slow, "--baseline", write(json.dumps(saved), "old.json"), "--max-regression", "5%")
    assert (gate.status, "inconclusive" in gate.out) == (3, True)


def test_a_wide_interval_is_inconclusive_and_the_gate_says_so(run, write, bundle):
    first, second = bundle("first", [20, 27, 16, 24, 18, 22]), bundle("second", [21, 17, 26, 19, 25, 20])
    result = run("compare", first, second)
    assert ("Time: inconclusive" in result.out, "Record about" in " ".join(result.out.split())) == (True, True)
    gate = ("check", second, "--baseline", write(run("analyze", first, "--json").out, "old.json"), "--max-regression")
    warned = run(*gate, "5%")
    assert (warned.status, "Passed, but inconclusive" in warned.out, "inconclusive" in warned.err) == (0, True, True)
    assert run(*gate, "5%", "--fail-inconclusive").status == 3
    assert "inconclusive" not in run(*gate, "80%", "--fail-inconclusive").out


def test_the_groups_of_a_long_run_count_by_their_steps(run, bundle):
    random = np.random.default_rng(0)
    sides = [bundle(name, simulated(random, 300, pause=0, jitter=0.02), count=31) for name in ("a", "b")]
    assert run("compare", *sides, "--json").json["verdict"] == "same"
