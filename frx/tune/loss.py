"""Whether a candidate still trains as the baseline does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

Losses = Sequence[float | None]


@dataclass(frozen=True)
class LossCheck:
    tight: float
    regression: float
    divergence: float
    spreads: float
    absolute: float = 0.0
    allow_nonfinite: bool = False
    enabled: bool = True

    def problem(self, baseline: Losses, losses: Losses, noise: float, is_safe: bool) -> str | None:
        """`noise` is the distance between two runs of the baseline."""
        if not self.allow_nonfinite and (step := first_nonfinite(losses)):
            return f"the loss is {losses[step - 1]} at step {step}"
        pairs = _pairs(baseline, losses)
        if not self.enabled or not pairs:
            return None
        if is_safe:
            gap, most = distance(baseline, losses), max(self.tight, self.spreads * noise)
            is_off = gap > most and gap * _scale(pairs) > self.absolute
            return f"the loss is {gap:.2%} off the baseline's, and {most:.2%} is allowed" if is_off else None
        size = max(len(pairs) // 4, 1)
        rises = [_rise(pairs[at : at + size], self.absolute) for at in range(len(pairs) - size + 1)]
        if max(rises) > max(self.divergence, self.spreads * noise):
            return f"the loss diverges, to {max(rises):.0%} above the baseline's"
        is_worse = rises[-1] > max(self.regression, self.spreads * noise)
        return f"the last losses are {rises[-1]:.0%} above the baseline's" if is_worse else None


def first_nonfinite(losses: Losses) -> int | None:
    return next((at for at, loss in enumerate(losses, 1) if loss is not None and not math.isfinite(loss)), None)


def distance(baseline: Losses, losses: Losses) -> float:
    pairs = _pairs(baseline, losses)
    return fmean(abs(ours - theirs) for theirs, ours in pairs) / _scale(pairs) if pairs else 0.0


def _pairs(baseline: Losses, losses: Losses) -> list[tuple[float, float]]:
    both = zip(baseline, losses, strict=False)
    return [(a, b) for a, b in both if a is not None and b is not None and math.isfinite(a) and math.isfinite(b)]


def _scale(pairs: Sequence[tuple[float, float]]) -> float:
    return max(fmean(abs(theirs) for theirs, _ in pairs), 1e-12)


def _rise(pairs: Sequence[tuple[float, float]], absolute: float) -> float:
    rise = fmean(ours - theirs for theirs, ours in pairs)
    return rise / _scale(pairs) if rise > absolute else 0.0
