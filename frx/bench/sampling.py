"""Take times of several contenders in turn, until their ratios are known well enough."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from frx.bench.ratio import paired_ratio
from frx.errors import FrxError

_FEWEST, _MOST = 5, 5000


@dataclass(frozen=True)
class Plan:
    confidence: float
    noise_target: float
    warm_up_s: float
    budget_s: float
    warm_up_rounds: int = 2
    least_rounds: int = 20  # before the noise is believed
    rounds: int | None = None  # exactly so many
    timeout_s: float = 60  # of one launch or run


def plan_from(limits: Mapping[str, float]) -> Plan:
    if not 0 < limits["confidence"] < 1:
        raise FrxError("the limit confidence must be between 0 and 1")
    return Plan(limits["confidence"], limits["noise_target"], limits["warm_up_time"], limits["sampling_time"])


def sample(
    timers: Sequence[Callable[[], float]], plan: Plan, clock: Callable[[], float] = time.monotonic
) -> list[list[float]]:
    """The first timer is the baseline. Sampling ends on the interval's width, never on what it shows."""
    start, rounds = clock(), 0
    while rounds < plan.warm_up_rounds or clock() - start < plan.warm_up_s:
        rounds += 1
        for timer in timers:
            timer()
    times: list[list[float]] = [[] for _ in timers]
    start, due = clock(), plan.least_rounds
    for rounds in range(1, (plan.rounds or _MOST) + 1):
        for at in list(range(len(timers)))[:: 1 if rounds % 2 else -1]:
            times[at].append(timers[at]())
        if plan.rounds:
            continue
        if rounds >= _FEWEST and clock() - start > plan.budget_s:
            break
        if rounds == due:
            due += max(due // 8, 1) * 2
            if all(paired_ratio(times[0], own, plan.confidence).noise <= plan.noise_target for own in times[1:]):
                break
    return times
