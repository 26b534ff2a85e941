"""How much faster one series of times is than another, and whether that is more than noise."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from frx.student_t import t_quantile

_TRIMMED_FROM = 10  # pairs
_TRIMMED_SHARE = 0.2  # at each end
_WIDEST_LOG_MARGIN = 50  # so that exp() cannot overflow


@dataclass(frozen=True)
class Ratio:
    """A speedup with its confidence interval."""

    speedup: float
    low: float
    high: float

    @property
    def noise(self) -> float:
        return self.high / self.speedup - 1

    def verdict(self, least: float) -> str:
        """Return faster, slower or same. A difference counts if the interval excludes 1, and it is over `least`."""
        if self.low > 1 and self.speedup > 1 + least:
            return "faster"
        if self.high < 1 and self.speedup < 1 / (1 + least):
            return "slower"
        return "same"


def paired_ratio(before: Sequence[float], after: Sequence[float], confidence: float) -> Ratio:
    """Estimate before / after from two or more pairs of neighbours in time, so that drift cancels.

    It is the trimmed mean of their log ratios with Tukey and McLaughlin's interval, which a few stalls do not move.
    """
    logs = sorted(math.log(one / other) for one, other in zip(before, after, strict=True))
    count = len(logs)
    cut = int(count * _TRIMMED_SHARE) if count >= _TRIMMED_FROM else 0
    kept = logs[cut : count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = statistics.fmean(winsorized)
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in winsorized) / (len(kept) * (len(kept) - 1)))
    centre = statistics.fmean(kept)
    margin = min(t_quantile(confidence, len(kept) - 1) * error, _WIDEST_LOG_MARGIN)
    return Ratio(math.exp(centre), math.exp(centre - margin), math.exp(centre + margin))
