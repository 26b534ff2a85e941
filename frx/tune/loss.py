"""Whether a candidate still trains as the baseline does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

Losses = Sequence[float | None]  # by step

_WINDOWS = 4  # the loose check compares the means of a quarter of the steps


class _Pair(NamedTuple):
    baseline: float
    candidate: float


@dataclass(frozen=True)
class LossCheck:
    # The first three are shares of the baseline's loss.
    tight: float
    regression: float
    divergence: float
    spreads: float  # each widens to so many times the baseline's distance from itself
    absolute: float = 0.0  # a difference up to this is always allowed
    allow_nonfinite: bool = False
    enabled: bool = True

    def problem(self, baseline: Losses, losses: Losses, noise: float, is_safe: bool) -> str | None:
        """Say why the losses are not acceptable, if so. `noise` is the distance between two runs of the baseline."""
        if not self.allow_nonfinite and (step := first_nonfinite(losses)):
            return f"the loss is {losses[step - 1]} at step {step}"
        pairs = _pairs(baseline, losses)
        if not self.enabled or not pairs:
            return None
        widened = self.spreads * noise
        return self._tight_problem(pairs, widened) if is_safe else self._loose_problem(pairs, widened)

    def _tight_problem(self, pairs: Sequence[_Pair], widened: float) -> str | None:
        """Hold a setting that should not change the arithmetic to the same loss at each step."""
        gap = _distance(pairs)
        allowed = max(self.tight, widened)
        if gap > allowed and gap * _scale(pairs) > self.absolute:
            return f"the loss is {gap:.2%} off the baseline's, and {allowed:.2%} is allowed"
        return None

    def _loose_problem(self, pairs: Sequence[_Pair], widened: float) -> str | None:
        """Hold any other setting to a loss that never rises far above the baseline's, and ends near it."""
        size = max(len(pairs) // _WINDOWS, 1)
        rises = [_rise(pairs[at : at + size], self.absolute) for at in range(len(pairs) - size + 1)]
        if max(rises) > max(self.divergence, widened):
            return f"the loss diverges, to {max(rises):.0%} above the baseline's"
        if rises[-1] > max(self.regression, widened):
            return f"the last losses are {rises[-1]:.0%} above the baseline's"
        return None


def first_nonfinite(losses: Losses) -> int | None:
    """Return the first step, counted from 1, whose loss is NaN or infinite."""
    return next((step for step, loss in enumerate(losses, 1) if loss is not None and not math.isfinite(loss)), None)


def distance(baseline: Losses, losses: Losses) -> float:
    """Return the mean difference between the steps of two runs, as a share of the baseline's mean loss."""
    pairs = _pairs(baseline, losses)
    return _distance(pairs) if pairs else 0.0


def _pairs(baseline: Losses, losses: Losses) -> list[_Pair]:
    """Return the steps at which both runs have a finite loss."""
    return [
        _Pair(theirs, ours)
        for theirs, ours in zip(baseline, losses, strict=False)
        if theirs is not None and ours is not None and math.isfinite(theirs) and math.isfinite(ours)
    ]


def _scale(pairs: Sequence[_Pair]) -> float:
    return max(fmean(abs(pair.baseline) for pair in pairs), 1e-12)


def _distance(pairs: Sequence[_Pair]) -> float:
    return fmean(abs(pair.candidate - pair.baseline) for pair in pairs) / _scale(pairs)


def _rise(pairs: Sequence[_Pair], absolute: float) -> float:
    rise = fmean(pair.candidate - pair.baseline for pair in pairs)
    return rise / _scale(pairs) if rise > absolute else 0.0
