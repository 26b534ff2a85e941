"""How a rule came to its outcome: its expressions with the values filled in."""

from __future__ import annotations

from dataclasses import dataclass

from frx.engine.detect import detectors_for
from frx.engine.facts import Facts
from frx.engine.judge import Subject
from frx.expr.syntax import Expression
from frx.rulebook.checks import detector_scope
from frx.rulebook.model import LIMIT_PREFIX, Detector, Rule
from frx.table.scopes import lineage
from frx.table.table import Value, cell


@dataclass(frozen=True)
class Working:
    key: str
    source: str
    filled: str
    result: str


@dataclass(frozen=True)
class Ingredient:
    name: str
    value: str
    origin: str


@dataclass(frozen=True)
class Reasoning:
    subject: str
    status: str
    hidden_by: str | None
    workings: tuple[Working, ...]
    ingredients: tuple[Ingredient, ...]


def reason(facts: Facts, rule: Rule, subject: Subject, name: str) -> Reasoning:
    outcome = subject.outcomes.get(rule.id)
    row = outcome.row if outcome else subject.row
    detectors = detectors_for(facts, rule, subject.scope)
    workings, ingredients, fired = [], {}, False
    for detector in detectors:
        scope, at = _row_for(facts, detector, subject.scope, row)
        for key in ("when", "saving", "waste") if at is not None else ():
            if expression := getattr(detector, key):
                workings.append(_working(facts, f"{detector.layer}.{key}", expression, scope, at or 0, key == "when"))
                fired |= workings[-1].result == "true"
        for used in _with_parts(facts, detector.names, scope, at) if at is not None else ():
            ingredients[used.name] = used
    status = outcome.status if outcome else "measured" if fired else "quiet" if workings else "unknown"
    status = "disabled" if rule.id in facts.book.disabled else status
    return Reasoning(name, status, outcome.hidden_by if outcome else None, tuple(workings), tuple(ingredients.values()))


def _row_for(facts: Facts, detector: Detector, scope: str, row: int) -> tuple[str, int | None]:
    own = detector_scope(facts.book, detector) or scope
    if own in (*lineage(scope), "device"):
        return scope, row
    inside = facts.inside(own, scope, row)
    firing = inside & (facts.evaluate(detector.when, own) == 1)
    return own, int((firing if firing.any() else inside).argmax()) if inside.any() else None


def _shown(value: Value, unit: str) -> str:
    if value is None or isinstance(value, str):
        return "unknown" if value is None else repr(value)
    return ("true" if value else "false") if unit == "bool" else f"{value:.4g}"


def _working(facts: Facts, key: str, expression: Expression, scope: str, row: int, is_truth: bool) -> Working:
    def show(name: str) -> str:
        visible = facts.column(name).scope in [*lineage(scope), "device"]
        return _shown(facts.value(name, scope, row), facts.describe(name)[1]) if visible else name

    result = cell(facts.evaluate(expression, scope), row)
    return Working(key, expression.source, expression.filled(show), _shown(result, "bool" if is_truth else ""))


def _with_parts(facts: Facts, names: list[str], scope: str, row: int) -> list[Ingredient]:
    """The names, and the names in each formula that gave one its value."""
    found: dict[str, Ingredient] = {}
    pending = list(names)
    for name in pending:
        column = facts.column(name)
        if name in found or column.scope not in [*lineage(scope), "device"]:
            continue
        value = facts.value(name, scope, row)
        origin = facts.table.reasons.get(name, "not in the input")
        if name.startswith(LIMIT_PREFIX):
            gpu = facts.gpus[facts.owners(scope, "device")[row]]
            limit = facts.book.limits(gpu.rulebook)[name.removeprefix(LIMIT_PREFIX)]
            origin = limit.origin if limit.value == value else "--arch-profile"
        elif value is not None:
            origin = column.origin(facts.owners(scope, column.scope)[row])
            pending += [part for way in facts.book.facts[name].derive if way.source == origin for part in way.names]
        found[name] = Ingredient(name, _shown(value, column.unit), origin)
    return list(found.values())
