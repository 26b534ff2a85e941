"""How far the mean of a run's steps can be trusted.

Uneven steps are normal, and their standard deviation says little: an evaluation every 25 steps makes it huge, and the
mean is exact all the same. So pauses are told apart from ordinary jitter, and each gets an error of its own.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from frx.table.table import Array

_BATCHES = 10  # neighbouring steps are alike, so the error comes from the means of longer stretches
_DEVIATIONS_PER_MAD = 1.4826
_MANY_PAUSES = 10
_FEWEST_IN_A_CYCLE = 3  # any two pauses look periodic
_LARGE_PAUSE = 0.3  # of the longest; smaller ones are not asked to keep its period
_KNOWN = 1000  # degrees of freedom of an error that is not estimated from a sample


@dataclass(frozen=True)
class StandardError:
    share: Annotated[float, Meta(ge=0, le=1000)]  # of the mean time
    freedom: Annotated[int, Meta(ge=1)]


@dataclass(frozen=True)
class Variation:
    """Times are shares of the mean step."""

    steps: Annotated[int, Meta(ge=2)]
    jitter: StandardError  # of the mean, without the pauses
    pause_share: Annotated[float, Meta(ge=0, le=1)] = 0.0  # the time by which pauses exceed an ordinary step
    pause_errors: tuple[StandardError, ...] = ()
    period: int | None = None  # in steps, if the pauses keep one
    partial_cycle: float = 0.0  # how much less the mean would be over whole periods


def variation_of(
    durations: Sequence[float], counts: Sequence[int], numbers: Sequence[int], limits: Mapping[str, float]
) -> Variation | None:
    """Each duration is of `count` steps. `numbers` place them in the run, since some steps are not judged."""
    if len(durations) < 2 or sum(durations) <= 0:
        return None
    weights = np.array(counts, dtype=float)
    times = np.array(durations) / weights / (sum(durations) / weights.sum())
    steps = int(weights.sum())
    if weights.max() > 1:  # a long run, whose groups have averaged their pauses out
        return Variation(steps, _batch_error(times, weights))
    usual = float(np.median(times))
    deviation = _DEVIATIONS_PER_MAD * float(np.median(np.abs(times - usual)))
    is_pause = times > max(usual + limits["pause_deviations"] * deviation, usual * limits["pause_ratio"])
    ordinary = times[~is_pause]
    if len(ordinary) < 2 or not is_pause.any():
        return Variation(steps, _batch_error(times, weights))
    jitter = _batch_error(ordinary, weights[~is_pause])
    excess = np.where(is_pause, times - ordinary.mean(), 0.0)
    share = float(excess.mean())
    is_large = excess >= _LARGE_PAUSE * excess.max()
    period = _period_of(np.array(numbers), is_large)
    if not period:
        return Variation(steps, jitter, share, (_irregular_error(excess),))
    large = excess[is_large]
    sizes = StandardError(float(large.std(ddof=1)) * math.sqrt(len(large)) / steps, len(large) - 1)
    others = _irregular_error(np.where(is_large, 0.0, excess))
    return Variation(steps, jitter, share, (sizes, others), period, float(large.sum() / steps - large.mean() / period))


def _batch_error(values: Array, weights: Array) -> StandardError:
    batches = min(_BATCHES, len(values))
    before = np.cumsum(weights) - weights
    batch = np.unique((before * batches / weights.sum()).astype(int), return_inverse=True)[1]
    sizes = np.bincount(batch, weights)
    if len(sizes) < 2:  # one group holds nearly all steps
        batch, sizes = np.arange(len(values)), weights
    residuals = np.bincount(batch, (values - np.average(values, weights=weights)) * weights)
    error = math.sqrt(float((residuals**2).sum()) * len(sizes) / (len(sizes) - 1)) / float(weights.sum())
    return StandardError(error, len(sizes) - 1)


def _irregular_error(excess: Array) -> StandardError:
    """A few pauses are taken to come at random. Many show by themselves how evenly they come."""
    if np.count_nonzero(excess) >= _MANY_PAUSES:
        return _batch_error(excess, np.ones(len(excess)))
    return StandardError(math.sqrt(float((excess**2).sum())) / len(excess), _KNOWN)


def _period_of(numbers: Array, is_pause: Array) -> int | None:
    """Return the period, if the pauses are exactly the judged steps that are that far apart."""
    paused = numbers[is_pause]
    if len(paused) < _FEWEST_IN_A_CYCLE:
        return None
    period = int(np.diff(paused).min())
    return period if np.array_equal((numbers - paused[0]) % period == 0, is_pause) else None
