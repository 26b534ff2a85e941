"""Seeded noise, and timers with known faults."""

import random

import pytest

from frx.bench.ratio import paired_ratio
from frx.bench.sampling import Plan, sample
from frx.student_t import t_quantile

PLAN = Plan(confidence=0.95, noise_target=0.005, warm_up_s=0.3, budget_s=15, least_rounds=20, late_launch_share=0.2)


class Machine:
    def __init__(self, seed, slowdown=lambda now: 1):
        self.now = 0.0
        self._random = random.Random(seed)
        self._slowdown = slowdown

    def timer(self, seconds, noise=0.02, stalls=0.0):
        def time():
            taken = seconds * self._slowdown(self.now) * self._random.lognormvariate(0, noise)
            if self._random.random() < stalls:
                taken *= 10
            self.now += taken
            return taken

        return time

    def ratio(self, *timers):
        return paired_ratio(*sample(timers, PLAN, lambda: self.now), 0.95)


@pytest.mark.parametrize(
    ("confidence", "freedom", "tabulated"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.95, 5, 2.571), (0.99, 10, 3.169), (0.9, 29, 1.699), (0.95, 9999, 1.962)],
)
def test_students_t(confidence, freedom, tabulated):
    assert t_quantile(confidence, freedom) == pytest.approx(tabulated, abs=1e-3)


@pytest.mark.parametrize("stalls", [0, 0.05])
def test_the_interval_covers_the_truth(stalls):
    machines = map(Machine, range(300))
    ratios = [one.ratio(one.timer(0.013, stalls=stalls), one.timer(0.01, stalls=stalls)) for one in machines]
    assert sum(ratio.low <= 1.3 <= ratio.high for ratio in ratios) >= 0.9 * len(ratios)
    assert {ratio.verdict(0.02) for ratio in ratios} == {"faster"}
    assert max(ratio.noise for ratio in ratios) <= PLAN.noise_target


def test_identical_kernels_in_heavy_noise_are_the_same():
    verdicts = [one.ratio(one.timer(0.2, 0.3), one.timer(0.2, 0.3)).verdict(0.02) for one in map(Machine, range(400))]
    assert verdicts.count("faster") <= 0.05 * len(verdicts)
    assert verdicts.count("slower") <= 0.05 * len(verdicts)


@pytest.mark.parametrize("slowdown", [lambda now: 1.3 if now < 0.15 else 1, lambda now: 1 + now / 2])
def test_neither_a_cold_start_nor_drift_makes_a_winner(slowdown):
    for machine in (Machine(seed, slowdown) for seed in range(20)):
        assert machine.ratio(machine.timer(0.009), machine.timer(0.009)).verdict(0.02) == "same"


def test_the_warm_up_is_discarded():
    machine = Machine(0, lambda now: 1.3 if now < 0.15 else 1)
    assert max(max(times) for times in sample([machine.timer(0.001, 0)] * 2, PLAN, lambda: machine.now)) == 0.001
