"""Student's t distribution. SciPy has it, but would be our largest dependency."""

from __future__ import annotations

import math
from functools import cache

_NORMAL_FROM = 1000


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """Return the t with P(|T| < t) = confidence."""
    freedom, low, high = min(freedom, _NORMAL_FROM), 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        # The distribution is a finite series in the cosine of atan(t / sqrt(freedom)).
        odd, cosine = freedom % 2, math.cos(angle)
        term, total = cosine**odd, 0.0
        for power in range(odd, freedom - 1, 2):
            total += term
            term *= cosine**2 * (power + 1) / (power + 2)
        inside = 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total
        low, high = (angle, high) if inside < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(low)
