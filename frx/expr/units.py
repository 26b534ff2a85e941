"""Find unit and type mistakes in an expression without evaluating it."""

from __future__ import annotations

import ast
from collections.abc import Callable

from msgspec import Struct

from frx.expr.syntax import Expression, ExpressionError, function_name, names_in, operands


class Unit(Struct, frozen=True):
    """`powers` are the exponents of seconds and bytes; None fits any, as a literal does."""

    name: str
    powers: tuple[int, int] | None = (0, 0)
    literal: float | None = None


UNITS = {
    unit.name: unit
    for unit in (
        Unit("ratio"),
        Unit("count"),
        Unit("number"),
        Unit("cycles"),
        Unit("flop"),
        Unit("s", (1, 0)),
        Unit("hz", (-1, 0)),
        Unit("flop/s", (-1, 0)),
        Unit("bytes", (0, 1)),
        Unit("bytes/s", (-1, 1)),
        Unit("flop/byte", (0, -1)),
        Unit("bool"),
        Unit("text"),
    )
}
_BOOL = UNITS["bool"]
_NUMBER = Unit("number", None)
_ANY = Unit("any", None)
_TALLIES = {"count", "cycles", "flop"}


def check_units(
    expression: Expression, unit_of: Callable[[str], str | None], wanted: str | None
) -> list[ExpressionError]:
    """Return every mistake in `expression`. `wanted` is the unit that its result must fit, if any."""
    checker = _Checker(unit_of)
    result = checker.unit(expression.tree)
    if wanted and not _fits(result, UNITS[wanted]):
        checker.complain(expression.tree, f"gives {_describe(result)}, where {_describe(UNITS[wanted])} is needed")
    elif wanted:
        checker.check_share(expression.tree, UNITS[wanted], result)
    return checker.errors


def _describe(unit: Unit) -> str:
    words = {
        "bool": "true or false",
        "text": "text",
        "s": "seconds",
        "ratio": "a ratio",
        "count": "a count",
        "number": "a number",
    }
    return words.get(unit.name, unit.name)


def _fits(one: Unit, other: Unit) -> bool:
    if _ANY in (one, other):
        return True
    if {one.name, other.name} & {"bool", "text"}:
        return one.name == other.name
    if "ratio" in (one.name, other.name) and {one.name, other.name} & _TALLIES:
        return False
    return None in (one.powers, other.powers) or one.powers == other.powers


class _Checker:
    def __init__(self, unit_of: Callable[[str], str | None]) -> None:
        self._unit_of = unit_of
        self.errors: list[ExpressionError] = []

    def complain(self, node: ast.expr, problem: str) -> None:
        self.errors.append(ExpressionError(f'"{ast.unparse(node)}" {problem}', next(iter(names_in(node)), "")))

    def check_share(self, node: ast.expr, share: Unit, other: Unit) -> None:
        if share.name == "ratio" and other.literal is not None and other.literal > 1:
            self.complain(node, f"treats a ratio from 0 to 1 as a percentage; write {other.literal / 100:g}")

    def unit(self, node: ast.expr) -> Unit:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return Unit("number", None, float(number))
            case ast.Constant():
                return UNITS["text"]
            case ast.Name(id=name):
                return _BOOL if name in ("true", "false") else UNITS.get(self._unit_of(name) or "", _ANY)
        units = [self.unit(child) for child in operands(node)]
        match node:
            case ast.UnaryOp(op=ast.Not()) | ast.BoolOp():
                self._need(node, units, _BOOL)
                return _BOOL
            case ast.Compare(ops=ops):
                if not all(isinstance(op, ast.Eq | ast.NotEq) for op in ops):
                    self._need(node, units, _NUMBER)
                self._common(node, units)
                return _BOOL
            case ast.IfExp():
                self._need(node, units[:1], _BOOL)
                return self._common(node, units[1:])
            case ast.Call():
                return self._call(node, units)
        self._need(node, units, _NUMBER)
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._common(node, units, shares=False)
            case ast.BinOp(op=ast.Mult() | ast.Div() | ast.FloorDiv() as op):
                return _product(units[0], units[1], sign=1 if isinstance(op, ast.Mult) else -1)
        return _NUMBER

    def _call(self, node: ast.Call, units: list[Unit]) -> Unit:
        name = function_name(node)
        if name == "matches":
            self._need(node, units, UNITS["text"])
        if name in ("known", "matches"):
            return _BOOL
        if name == "count":
            self._need(node, units, _BOOL)
            return UNITS["count"]
        if name != "first":
            self._need(node, units, _NUMBER)
        return _NUMBER if name in ("sqrt", "log2") else self._common(node, units)

    def _need(self, node: ast.expr, units: list[Unit], wanted: Unit) -> None:
        for unit in units:
            if not _fits(unit, wanted):
                self.complain(node, f"uses {_describe(unit)} where {_describe(wanted)} is needed")
                return

    def _common(self, node: ast.expr, units: list[Unit], shares: bool = True) -> Unit:
        lead = next((unit for unit in units if unit.powers is not None), None)
        lead = lead or (_NUMBER if any(unit != _ANY for unit in units) else _ANY)
        for unit in units:
            if not _fits(lead, unit):
                self.complain(node, f"mixes {_describe(lead)} with {_describe(unit)}")
                return _ANY
            if shares:
                self.check_share(node, lead, unit)
        return lead


def _product(left: Unit, right: Unit, sign: int) -> Unit:
    if left.powers is None or right.powers is None:
        return _NUMBER  # a literal may carry a unit of its own, as 32 bytes per sector does
    powers = (left.powers[0] + sign * right.powers[0], left.powers[1] + sign * right.powers[1])
    return Unit(next((unit.name for unit in UNITS.values() if unit.powers == powers != (0, 0)), "number"), powers)
