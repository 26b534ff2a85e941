"""How much faster one series of times is than another, and whether that is more than noise."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from frx.student_t import t_quantile

_TRIMMED_FROM, _TRIMMED_SHARE = 10, 0.2


@dataclass(frozen=True)
class Ratio:
    speedup: float
    low: float
    high: float

    @property
    def noise(self) -> float:
        return self.high / self.speedup - 1

    def verdict(self, least: float) -> str:
        """A difference counts if the interval excludes 1, and it is over `least`."""
        if self.low > 1 and self.speedup > 1 + least:
            return "faster"
        return "slower" if self.high < 1 and self.speedup < 1 / (1 + least) else "same"


def paired_ratio(before: Sequence[float], after: Sequence[float], confidence: float) -> Ratio:
    """From two or more pairs of neighbours in time, so that drift cancels.

    It is the trimmed mean of their log ratios with Tukey and McLaughlin's interval, which a few stalls do not move.
    """
    logs = sorted(math.log(one / other) for one, other in zip(before, after, strict=True))
    count = len(logs)
    cut = int(count * _TRIMMED_SHARE) if count >= _TRIMMED_FROM else 0
    kept = logs[cut : count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = statistics.fmean(winsorized)
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in winsorized) / (len(kept) * (len(kept) - 1)))
    centre, reach = statistics.fmean(kept), min(t_quantile(confidence, len(kept) - 1) * error, 50)
    return Ratio(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
