"""Run one rule's detectors on every row of a scope, and reconcile their layers by directness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from frx.engine.facts import Facts
from frx.expr.evaluate import fill
from frx.expr.syntax import Expression
from frx.rulebook.checks import detector_scope
from frx.rulebook.model import Detector, Rule
from frx.table.scopes import COMPILED, LAYERS, MEASURED, SOURCE, is_about_the_run, lineage
from frx.table.table import Array

STATUSES = ("confirmed", "measured", "likely", "possible", "refuted", "quiet", "unknown")
CONFIRMED, MEASURED_ONLY, LIKELY, POSSIBLE, REFUTED, QUIET, UNKNOWN = range(len(STATUSES))


@dataclass(frozen=True)
class Detection:
    """One rule's outcome per row. `truths` follow `detectors`, most direct first."""

    rule: Rule
    detectors: tuple[Detector, ...]
    truths: tuple[Array, ...]
    status: Array
    saving: Array
    waste: Array

    @property
    def fired(self) -> Array:
        return self.status <= POSSIBLE

    def firing(self, row: int) -> list[Detector]:
        return [detector for detector, truth in zip(self.detectors, self.truths, strict=True) if truth[row] == 1]


def detectors_for(facts: Facts, rule: Rule, scope: str) -> list[Detector]:
    present = (detector for detector in rule.detectors if detector.layer in facts.table.layers)
    return [
        one for one in present if is_about_the_run(one.layer, detector_scope(facts.book, one)) == (scope == "timeline")
    ]


def detect(facts: Facts, rule: Rule, detectors: list[Detector], scope: str) -> Detection:
    size = facts.table.size(scope)
    detectors = sorted(detectors, key=lambda detector: LAYERS[detector.layer])
    by_directness = np.full((3, size), np.nan)
    saving: Array = np.full(size, np.nan)
    waste: Array = np.full(size, np.nan)
    truths = []
    for detector in detectors:
        directness = LAYERS[detector.layer]
        truth = _per_row(facts, detector, detector.when, scope)
        truths.append(truth)
        by_directness[directness] = np.fmax(by_directness[directness], truth)
        size_of = {part: _per_row(facts, detector, part, scope) for part in (detector.saving, detector.waste) if part}
        if detector.saving and directness == MEASURED:
            saving = fill(saving, np.where(truth == 1, np.clip(size_of[detector.saving], 0, 1), np.nan))
        # Without a measured time, a saving is only a prediction of waste.
        if estimate := detector.waste or (detector.saving if directness != MEASURED else None):
            waste = fill(waste, np.where(truth == 1, np.clip(size_of[estimate], 0, 1), np.nan))
    return Detection(rule, tuple(detectors), tuple(truths), _reconcile(by_directness), saving, waste)


def _per_row(facts: Facts, detector: Detector, expression: Expression, scope: str) -> Array:
    """A detector on finer rows, such as lines, speaks for their owner by its largest value among those that fire."""
    own = detector_scope(facts.book, detector) or scope
    if own in lineage(scope) or own == "device":
        return facts.evaluate(expression, scope)
    values = facts.evaluate(expression, own)
    if expression is not detector.when:
        values = np.where(facts.evaluate(detector.when, own) == 1, values, np.nan)
    common = next(outer for outer in lineage(own) if outer in lineage(scope))
    result = np.full(facts.table.size(common), np.nan)
    np.fmax.at(result, facts.owners(own, common), values)
    return np.asarray(result[facts.owners(scope, common)])


def _reconcile(truth: Array) -> Array:
    measured, compiled, source = truth[MEASURED], truth[COMPILED], truth[SOURCE]
    predicted = (compiled == 1) | (source == 1)
    cases = {
        CONFIRMED: (measured == 1) & predicted,
        MEASURED_ONLY: measured == 1,
        REFUTED: ((measured == 0) & predicted) | ((compiled == 0) & (source == 1)),
        LIKELY: compiled == 1,
        POSSIBLE: source == 1,
        QUIET: (truth == 0).any(axis=0),
    }
    return np.select(list(cases.values()), list(cases), UNKNOWN)
