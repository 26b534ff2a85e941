"""Student's t distribution. SciPy has it, but would be our largest dependency."""

from __future__ import annotations

import math
from functools import cache

_NORMAL_FROM = 1000
_BISECTIONS = 45


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """Return the t with P(|T| < t) = confidence."""
    freedom = min(freedom, _NORMAL_FROM)
    low, high = 0.0, math.pi / 2
    for _ in range(_BISECTIONS):
        angle = (low + high) / 2
        if _central_probability(angle, freedom) < confidence:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _central_probability(angle: float, freedom: int) -> float:
    """Return P(|T| < t), which is a finite series in the cosine of the angle atan(t / sqrt(freedom))."""
    parity = freedom % 2
    cosine = math.cos(angle)
    term = cosine**parity
    total = 0.0
    for power in range(parity, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    if parity:
        return 2 / math.pi * (angle + math.sin(angle) * total)
    return math.sin(angle) * total
