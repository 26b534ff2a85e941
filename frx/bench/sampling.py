"""Take times of several contenders in turn, until their ratios are known well enough."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from frx.bench.ratio import paired_ratio
from frx.errors import FrxError

Timer = Callable[[], float]  # runs a contender once, and returns its seconds

_FEWEST_ROUNDS = 5  # even if they take longer than the budget
_MOST_ROUNDS = 5000


@dataclass(frozen=True)
class Plan:
    confidence: float
    noise_target: float
    warm_up_s: float
    budget_s: float
    least_rounds: float  # before the noise is believed
    late_launch_share: float  # above which the times get a note
    warm_up_rounds: int = 2
    rounds: int | None = None  # exactly so many
    timeout_s: float = 60  # of one launch or run


def plan_from(limits: Mapping[str, float]) -> Plan:
    if not 0 < limits["confidence"] < 1:
        raise FrxError("the limit confidence must be between 0 and 1")
    return Plan(
        confidence=limits["confidence"],
        noise_target=limits["noise_target"],
        warm_up_s=limits["warm_up_time"],
        budget_s=limits["sampling_time"],
        least_rounds=limits["least_kernel_rounds"],
        late_launch_share=limits["late_launch_share"],
    )


def sample(timers: Sequence[Timer], plan: Plan, clock: Callable[[], float] = time.monotonic) -> list[list[float]]:
    """Return the times of each timer, of which the first is the baseline.

    Sampling ends on the interval's width, never on what it shows.
    """
    _warm_up(timers, plan, clock)
    times: list[list[float]] = [[] for _ in timers]
    order = list(range(len(timers)))
    start = clock()
    next_look = max(plan.least_rounds, 2)  # one round gives no interval
    for rounds in range(1, (plan.rounds or _MOST_ROUNDS) + 1):
        for at in order:
            times[at].append(timers[at]())
        order.reverse()  # so that none always runs first
        if plan.rounds:
            continue
        if rounds >= _FEWEST_ROUNDS and clock() - start > plan.budget_s:
            break
        if rounds >= next_look:
            if _meets_noise_target(times, plan):
                break
            next_look = rounds + max(rounds // 8, 1) * 2
    return times


def _warm_up(timers: Sequence[Timer], plan: Plan, clock: Callable[[], float]) -> None:
    start = clock()
    rounds = 0
    while rounds < plan.warm_up_rounds or clock() - start < plan.warm_up_s:
        rounds += 1
        for timer in timers:
            timer()


def _meets_noise_target(times: Sequence[Sequence[float]], plan: Plan) -> bool:
    baseline, *candidates = times
    return all(paired_ratio(baseline, own, plan.confidence).noise <= plan.noise_target for own in candidates)
