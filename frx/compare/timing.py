"""Set two mean times against each other, with an interval on their ratio."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from frx.compare.model import Timing
from frx.report.model import StepsView
from frx.student_t import t_quantile

Error = tuple[float, int]  # a standard error, as a share of the time, and its degrees of freedom
_FEWEST_STEPS = 30
_SMALLEST_MARGIN = 0.005
_WIDEST = math.log(1000)


@dataclass(frozen=True)
class MeanTime:
    """A mean, with what is known of its errors. A single measurement has none."""

    seconds: float
    errors: Sequence[Error] = ()
    pause_share: float = 0.0
    pause_errors: Sequence[Error] = ()
    partial_cycle: float = 0.0


def mean_of_samples(seconds: float, spread: float | None, count: int) -> MeanTime:
    """Return a mean of which only the standard deviation, as a share of it, is known."""
    if spread is None or count < 2:
        return MeanTime(seconds)
    return MeanTime(seconds, [(spread / math.sqrt(count), count - 1)])


def mean_step(steps: StepsView) -> MeanTime:
    """Return the step time of a report. An older saved one has only the deviation."""
    variation = steps.variation
    if variation is None:
        return mean_of_samples(steps.mean_s, steps.spread, steps.count - steps.warm_up)
    jitter = (variation.jitter.share, variation.jitter.freedom)
    pause_errors = [(error.share, error.freedom) for error in variation.pause_errors]
    return MeanTime(steps.mean_s, [jitter], variation.pause_share, pause_errors, variation.partial_cycle)


def total_of(parts: Sequence[tuple[MeanTime, int]]) -> MeanTime:
    """Return the sum of several means, each taken so many times."""
    seconds = sum(mean.seconds * count for mean, count in parts)
    errors = [
        (share * mean.seconds * count / seconds, freedom) for mean, count in parts for share, freedom in mean.errors
    ]
    return MeanTime(seconds, errors)


def timing_of(before: MeanTime, after: MeanTime, limits: Mapping[str, float], doubt: float = 0.0) -> Timing:
    """`doubt` is the change that two single measurements must exceed, where they are known to jitter."""
    speedup = before.seconds / after.seconds
    if before.errors or after.errors:
        low, high = (math.exp(end) for end in _interval(before, after, limits["ratio_confidence"]))
    else:
        low = speedup / (1 + doubt)
        high = speedup * (1 + doubt)
    widest_same = 1 / (1 - limits["same_time"])
    if 1 / widest_same <= low and high <= widest_same:
        verdict = "same"
    elif low > 1 and speedup > widest_same:
        verdict = "faster"
    elif high < 1 and speedup < 1 / widest_same:
        verdict = "slower"
    else:
        verdict = "inconclusive"
    noise = max(limits["same_time"], high / speedup - 1, speedup / low - 1)
    return Timing(before.seconds, after.seconds, speedup, noise, verdict, low, high)


def _interval(before: MeanTime, after: MeanTime, confidence: float) -> tuple[float, float]:
    """Return the ends of the interval on the logarithm of the speedup."""
    centre = math.log(before.seconds / after.seconds)
    # A side that was measured once jitters as a single sample of the other does.
    errors = [*(before.errors or _of_one_sample(after)), *(after.errors or _of_one_sample(before))]
    jitter = _reach(errors, confidence)
    pause_errors = [(share * side.seconds, freedom) for side in (before, after) for share, freedom in side.pause_errors]
    chance_s = _reach(pause_errors, confidence)
    chance_s += abs(before.partial_cycle * before.seconds - after.partial_cycle * after.seconds)
    chance = math.log1p(chance_s / min(before.seconds, after.seconds))
    # Chance can explain a difference in pauses. It cannot explain away one that is there even if the pauses are equal.
    pauses_s = (before.pause_share * before.seconds + after.pause_share * after.seconds) / 2
    before_s, after_s = (side.seconds * (1 - side.pause_share) + pauses_s for side in (before, after))
    if_equal = math.log(before_s / after_s)
    low = centre - math.hypot(jitter, chance)
    high = centre + math.hypot(jitter, chance)
    if centre > 0:
        low = max(low, min(centre, if_equal) - jitter)
    else:
        high = min(high, max(centre, if_equal) + jitter)
    return max(low, centre - _WIDEST), min(high, centre + _WIDEST)


def _of_one_sample(other: MeanTime) -> list[Error]:
    return [(share * math.sqrt(freedom + 1), freedom) for share, freedom in other.errors]


def _reach(errors: Sequence[Error], confidence: float) -> float:
    """Return half the interval of a sum of errors, with Welch and Satterthwaite's degrees of freedom."""
    variance = sum(share**2 for share, _ in errors)
    if not variance:
        return 0.0
    freedom = 1 / sum((share**2 / variance) ** 2 / own for share, own in errors)
    return t_quantile(confidence, max(round(freedom), 1)) * math.sqrt(variance)


def steps_to_record(sides: Sequence[StepsView], timing: Timing, tolerance: float) -> str:
    """Say how long runs must be to settle a change. An interval shrinks with the square root of the number of steps."""
    variations = [steps.variation for steps in sides if steps.variation]
    judged = min(steps.variation.steps if steps.variation else steps.count - steps.warm_up for steps in sides)
    change = abs(math.log(timing.speedup))
    reach = math.log(timing.high / timing.low) / 2
    margin = change if change > tolerance else max(tolerance - change, tolerance / 2, _SMALLEST_MARGIN)
    needed = max(judged * (reach / margin) ** 2, 2 * judged, _FEWEST_STEPS)
    advice = f"With {judged} step(s) judged, the interval is too wide. "
    advice += f"Record about {float(f'{needed:.1g}'):,.0f} on each side"
    if period := max((variation.period or 0 for variation in variations), default=0):
        return f"{advice}, in a multiple of the {period} after which a pause comes."
    if any(variation.pause_share > tolerance for variation in variations):
        return f"{advice}, and enough to hold several of each evaluation, checkpoint or other pause."
    return f"{advice}, on an otherwise idle machine."
