"""Evaluate an expression over columns, in three-valued logic.

Numbers and truth values are float arrays: 1 is true, 0 is false and NaN is unknown. Text is an object
array in which None is unknown.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from frx.expr.syntax import AGGREGATES, CONSTANTS, Expression, function_name, is_aggregate, names_in, operands

Array = NDArray[Any]


class Columns(Protocol):
    """What an expression is evaluated against."""

    @property
    def size(self) -> int: ...

    def column(self, name: str) -> Array:
        """Return one value per row."""

    def inner(self, names: tuple[str, ...]) -> tuple[Columns, Array]:
        """Return the finer rows on which `names` live, and for each the index of its row here."""


_OPERATORS: dict[type, Callable[[Array, Array], Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


def missing(values: Array) -> Array:
    if values.dtype == object:
        return np.array([value is None for value in values], dtype=bool)
    return np.asarray(np.isnan(values))


def fill(values: Array, fallback: Array) -> Array:
    """Return `values`, with `fallback` wherever they are unknown."""
    chosen = np.where(missing(values), fallback, values)
    return typed(chosen, text=chosen.dtype == object)


def typed(values: Array, text: bool) -> Array:
    """Return values in which unknown is spelled as their type wants: None in text, and NaN otherwise."""
    return np.where(values != values, np.array(None), values) if text else values


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "min_known": lambda *values: reduce(np.fmin, values),
    "max_known": lambda *values: reduce(np.fmax, values),
    "first": lambda *values: reduce(fill, values),
    "known": lambda value: (~missing(value)).astype(float),
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "sqrt": np.sqrt,
    "log2": lambda value: _finite(np.log2(value)),
    "clamp": lambda value, low, high: np.minimum(np.maximum(value, low), high),
    "matches": lambda text, pattern: np.array(
        [
            np.nan if cell is None else re.search(wanted, cell) is not None
            for cell, wanted in zip(text, pattern, strict=True)
        ],
        dtype=float,
    ),
}


def evaluate(expression: Expression, rows: Columns) -> Array:
    with np.errstate(all="ignore"):
        return _value(expression.tree, rows)


def unknown_names(expression: Expression, rows: Columns, row: int) -> list[str]:
    """Return the names whose absence leaves `expression` unknown in one row."""

    def blame(node: ast.expr) -> list[str]:
        if not missing(_value(node, rows)[row : row + 1])[0]:
            return []
        if isinstance(node, ast.Name) or is_aggregate(node):
            return list(names_in(node))
        if isinstance(node, ast.IfExp) and not np.isnan(test := _value(node.test, rows)[row]):
            return blame(node.body if test else node.orelse)
        return [name for child in operands(node) for name in blame(child)]

    with np.errstate(all="ignore"):
        return list(dict.fromkeys(blame(expression.tree)))


def _value(node: ast.expr, rows: Columns) -> Array:
    match node:
        case ast.Constant(value=str(text)):
            return np.full(rows.size, text, dtype=object)
        case ast.Constant(value=int(number) | float(number)):
            return np.full(rows.size, float(number))
        case ast.Name(id=name):
            return np.full(rows.size, CONSTANTS[name]) if name in CONSTANTS else rows.column(name)
        case ast.Call() if function_name(node) in AGGREGATES:
            return _aggregate(function_name(node), node.args[0], rows)
    values = [_value(child, rows) for child in operands(node)]
    match node:
        case ast.UnaryOp(op=ast.Not()):
            return 1 - values[0]
        case ast.UnaryOp(op=op):
            return -values[0] if isinstance(op, ast.USub) else values[0]
        case ast.BinOp(op=op):
            result = _finite(_OPERATORS[type(op)](*values))
            return np.where(np.isnan(values[0]) | np.isnan(values[1]), np.nan, result)
        case ast.BoolOp(op=op):
            return _connect(values, decisive=float(isinstance(op, ast.Or)))
        case ast.Compare(ops=ops):
            return _connect([_compare(op, *values[at : at + 2]) for at, op in enumerate(ops)], decisive=0.0)
        case ast.IfExp():
            test, body, otherwise = values
            chosen = np.where(test == 1, body, otherwise)
            chosen[np.isnan(test)] = np.nan
            return typed(chosen, text=chosen.dtype == object)
        case ast.Call():
            return _FUNCTIONS[function_name(node)](*values)
    raise AssertionError(f"the parser let through {ast.dump(node)}")


def _compare(op: ast.cmpop, left: Array, right: Array) -> Array:
    return np.where(missing(left) | missing(right), np.nan, _OPERATORS[type(op)](left, right).astype(float))


def _connect(values: list[Array], decisive: float) -> Array:
    """Apply Kleene's `and` (one false decides) or `or` (one true decides)."""
    stacked = np.stack(values)
    undecided = np.where(np.isnan(stacked).any(axis=0), np.nan, 1 - decisive)
    return np.where((stacked == decisive).any(axis=0), decisive, undecided)


def _aggregate(name: str, argument: ast.expr, rows: Columns) -> Array:
    """Aggregate the known values of finer rows. With none known the result is unknown, not zero."""
    inner, owner = rows.inner(names_in(argument))
    values = _value(argument, inner)
    known = ~np.isnan(values)
    owner = owner[known]
    values = values[known]
    counts = np.bincount(owner, minlength=rows.size)
    result: Array
    if name in ("highest", "lowest"):
        result = np.full(rows.size, np.nan)
        (np.fmax if name == "highest" else np.fmin).at(result, owner, values)
    else:
        result = np.bincount(owner, values != 0 if name == "count" else values, rows.size)
    return np.where(counts > 0, result / counts if name == "mean" else result, np.nan)
