"""Evaluate an expression on plain values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from frx.errors import did_you_mean
from frx.expr.evaluate import Array, evaluate
from frx.expr.syntax import Expression, ExpressionError

Values = Mapping[str, float | str | None]


class _Row:
    size = 1

    def __init__(self, values: Values) -> None:
        self._values = values

    def column(self, name: str) -> Array:
        if name not in self._values:
            hint = did_you_mean(name, self._values) or f"; the names here are {', '.join(self._values) or 'none'}"
            raise ExpressionError(f'unknown name "{name}"{hint}', name)
        value = self._values[name]
        return np.array([math.nan if value is None else value], dtype=object if isinstance(value, str) else float)

    def inner(self, names: tuple[str, ...]) -> NoReturn:
        raise ExpressionError("there is nothing to aggregate here")


def number_of(expression: Expression, values: Values) -> float | None:
    """Return an expression's value, with 1 for true and None for unknown."""
    try:
        result = float(evaluate(expression, _Row(values))[0])
    except ExpressionError:
        raise
    except (TypeError, ValueError):
        raise ExpressionError(f'"{expression.source}" uses text as a number') from None
    return None if math.isnan(result) else result
