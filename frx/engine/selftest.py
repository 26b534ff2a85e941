"""Run the tests that rules carry, through the same engine as any input."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from frx.engine.detect import STATUSES, detect, detectors_for
from frx.engine.facts import Facts
from frx.engine.gpu import Seen, resolve_gpu
from frx.engine.judge import judge_kernels, judge_run
from frx.errors import FrxError
from frx.rulebook.model import Rule, Rulebook, RuleTest
from frx.rulebook.setup import Setup
from frx.table.scopes import LAYERS, PARENT
from frx.table.table import Column, FactTable, cell

_SAVING_TOLERANCE = 0.01


def given_facts(book: Rulebook, given: Mapping[str, float | str | bool | None], gpu: str | None = None) -> Facts:
    """A table with one row in every scope."""
    table = FactTable(layers=set(LAYERS))
    for scope in filter(PARENT.get, PARENT):
        table.add_scope(scope, ["test"], [0])
    for name, value in given.items():
        fact = book.facts[name]
        values = np.array([value], dtype=object if fact.unit == "text" else float)
        table.columns[name] = Column(fact.scope, values, fact.unit, "test", ("given",))
    return Facts(table, book, [resolve_gpu(Seen(), Setup(book, book.specs.model(gpu) if gpu else None))])


def failures(book: Rulebook, rule: Rule, test: RuleTest) -> list[str]:
    try:
        facts = given_facts(book, test.given, test.gpu)
    except FrxError as error:
        return [str(error)]
    by_scope = {
        scope: detect(facts, rule, detectors_for(facts, rule, scope), scope) for scope in ("launch", "timeline")
    }
    scope = min(by_scope, key=lambda scope: (by_scope[scope].status[0], not by_scope[scope].detectors))
    detection = by_scope[scope]
    got: dict[str, Any] = {"status": STATUSES[detection.status[0]], "saving": cell(detection.saving, 0)}
    if "primary" in test.expect:
        subject = judge_kernels(facts)[0] if scope == "launch" else judge_run(facts)
        primary = subject.primary if subject else None
        got["primary"] = primary.rule.id if primary else None
    return [
        f"{key} is {_shown(got[key])}, expected {_shown(wanted)}"
        for key, wanted in test.expect.items()
        if not _meets(got[key], wanted)
    ]


def _meets(value: Any, wanted: Any) -> bool:
    if value is None or wanted is None or isinstance(wanted, str):
        return bool(value == wanted)
    if isinstance(wanted, dict):
        return bool(wanted.get("above", -math.inf) < value < wanted.get("below", math.inf))
    return math.isclose(value, wanted, abs_tol=_SAVING_TOLERANCE)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return " and ".join(f"{side} {bound:g}" for side, bound in value.items())
    return "null" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
