"""Judge each launch or timeline, let causes hide their symptoms, then group by kernel or run, weighted by time."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from frx.engine.detect import (
    MEASURED_ONLY,
    POSSIBLE,
    QUIET,
    REFUTED,
    STATUSES,
    UNKNOWN,
    Detection,
    detect,
    detectors_for,
)
from frx.engine.facts import Facts
from frx.expr.evaluate import fill
from frx.rulebook.model import EVERY_RULE, Rule
from frx.table.table import Array


@dataclass(frozen=True)
class Outcome:
    """One rule on one subject. `row` is the launch that shows it best."""

    detection: Detection = field(repr=False)
    status: str
    row: int
    extent: float = 0.0  # the share of the subject's time in which it fires
    saving: float | None = None
    waste: float | None = None
    hidden_by: str | None = None

    @property
    def rule(self) -> Rule:
        return self.detection.rule

    @property
    def stands(self) -> bool:
        return STATUSES.index(self.status) <= POSSIBLE and not self.hidden_by

    @property
    def measured(self) -> bool:
        return STATUSES.index(self.status) <= MEASURED_ONLY


@dataclass(frozen=True)
class Subject:
    """A kernel, with every rule's outcome. `findings` are those that stand, the primary first."""

    index: int
    scope: str
    row: int
    launches: int
    duration: float | None
    weight: float
    worthwhile: float
    outcomes: dict[str, Outcome]
    findings: tuple[Outcome, ...]

    @property
    def primary(self) -> Outcome | None:
        return self.findings[0] if self.findings else None

    @property
    def saving(self) -> float | None:
        return self.primary.saving if self.primary else None

    def rivals(self, outcome: Outcome) -> list[str]:
        """The undecided rules that would explain a finding away."""
        undecided = (other.rule for other in self.outcomes.values() if other.status == "unknown")
        return [rule.id for rule in undecided if outcome.rule.id in rule.supersedes]


def detect_all(facts: Facts, scope: str) -> dict[str, Detection]:
    """Every rule that has a detector for this kind of subject, in a layer of which there is evidence."""
    return {
        rule.id: detect(facts, rule, detectors, scope)
        for rule in facts.book.rules.values()
        if rule.kind != "annotation"
        and rule.id not in facts.book.disabled
        and (detectors := detectors_for(facts, rule, scope))
    }


def judge_run(facts: Facts) -> Subject | None:
    """Each timeline is judged, and all weigh the same."""
    if not (size := facts.table.size("timeline")):
        return None
    grouping = _Grouping(facts, "timeline", detect_all(facts, "timeline"))
    return replace(
        next(grouping.subjects(np.zeros(size, dtype=np.intp), np.ones(size), np.full(size, np.nan))), weight=1.0
    )


def judge_kernels(facts: Facts) -> list[Subject]:
    detections = detect_all(facts, "launch")
    counts = fill(facts.column("launch.count").values, np.ones(1))
    times = facts.column("launch.duration").values * counts
    return list(_Grouping(facts, "launch", detections).subjects(facts.owners("launch", "kernel"), counts, times))


class _Grouping:
    def __init__(self, facts: Facts, scope: str, detections: dict[str, Detection]) -> None:
        self._scope, self._detections, self._ids = scope, detections, list(detections)
        devices = facts.owners(scope, "device")
        self._worthwhile = facts.column("limit.worthwhile_saving").values[devices]
        self._explains = facts.column("limit.explains_symptom").values[devices]
        self._hidden_by = {rule_id: np.full(len(devices), -1) for rule_id in detections}
        self._hide()

    def _hide(self) -> None:
        """Per row. Causes go before their symptoms, since a hidden cause hides nothing. Nor does a prediction."""
        above = {
            rule_id: [d.rule.id for d in self._detections.values() if self._outranks(d.rule, rule_id)]
            for rule_id in self._ids
        }
        try:
            order = list(graphlib.TopologicalSorter(above).static_order())
        except graphlib.CycleError:  # possible only through "*"
            order = self._ids
        for rule_id in order:
            symptom, hidden_by = self._detections[rule_id], self._hidden_by[rule_id]
            for cause in (self._detections[other] for other in above[rule_id]):
                stands = (cause.status <= MEASURED_ONLY) & (self._hidden_by[cause.rule.id] < 0)
                if symptom.rule.kind == "limit":
                    named = bool({rule_id, EVERY_RULE} & {*cause.rule.supersedes})
                    enough = (cause.saving >= self._worthwhile) | (np.isnan(cause.saving) & named)
                else:
                    least = np.where(np.isnan(symptom.saving), self._worthwhile, self._explains * symptom.saving)
                    enough = ~(cause.saving < least)
                hides = stands & enough & symptom.fired & (hidden_by < 0)
                hidden_by[hides] = self._ids.index(cause.rule.id)

    def _outranks(self, cause: Rule, other_id: str) -> bool:
        other = self._detections[other_id].rule
        if other is cause or (EVERY_RULE in other.supersedes and other_id not in cause.supersedes):
            return False
        return bool({other_id, EVERY_RULE} & {*cause.supersedes}) or (other.kind, cause.kind) == ("limit", "cause")

    def subjects(self, owners: Array, counts: Array, times: Array) -> Iterator[Subject]:
        order = np.argsort(owners, kind="stable")
        any_timed, any_run = not np.isnan(times).all(), counts.any()
        for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else ():
            timed = ~np.isnan(times[rows])
            duration = float(times[rows][timed].sum()) if timed.any() else None
            # A launch without a time weighs what its kernel's others do on average.
            weights = np.where(timed, times[rows], duration / timed.sum()) if duration else np.maximum(counts[rows], 1)
            weights = weights / weights.sum()
            outcomes = {rule_id: self._outcome(rule_id, rows, weights) for rule_id in self._ids}
            worthwhile = float(self._worthwhile[rows[0]])
            standing = sorted((o for o in outcomes.values() if o.stands), key=lambda o: _precedence(o, worthwhile))
            launches = int(counts[rows].sum())
            yield Subject(
                index=int(owners[rows[0]]),
                scope=self._scope,
                row=int(rows[weights.argmax()]),
                launches=launches,
                duration=duration,
                weight=(duration or 0.0) if any_timed else launches if any_run else 1,
                worthwhile=worthwhile,
                outcomes=outcomes,
                findings=tuple(standing),
            )

    def _outcome(self, rule_id: str, rows: Array, weights: Array) -> Outcome:
        detection = self._detections[rule_id]
        status = detection.status[rows]
        fired = status <= POSSIBLE
        if not fired.any():
            undecided = weights[status == UNKNOWN].sum() > 0.5
            code = REFUTED if (status == REFUTED).any() else UNKNOWN if undecided else QUIET
            return Outcome(detection, STATUSES[code], int(rows[np.where(status == code, weights, -1).argmax()]))
        hidden_by = self._hidden_by[rule_id][rows]
        shown = fired & (hidden_by < 0)
        counted = shown if shown.any() else fired
        extent = float(weights[counted].sum())
        stake = weights * np.nan_to_num(detection.saving[rows]) + 1e-9 * weights
        best = int(np.where(counted, stake, -1).argmax())
        if detection.rule.per_rank:
            weights, extent = (np.arange(len(rows)) == best).astype(float), 1.0
        if detection.rule.kind == "limit" and shown.any() and extent < 0.5:
            return Outcome(detection, STATUSES[QUIET], int(rows[np.where(counted, -1, weights).argmax()]))
        return Outcome(
            detection,
            STATUSES[status[counted].min()],
            int(rows[best]),
            extent,
            _weighted(detection.saving[rows][counted], weights[counted]),
            _weighted(detection.waste[rows][counted], weights[counted]),
            None if shown.any() else self._ids[hidden_by[best]],
        )


def _weighted(values: Array, weights: Array) -> float | None:
    return None if np.isnan(values).all() else float(np.nansum(values * weights))


def _precedence(outcome: Outcome, worthwhile: float) -> tuple[int, float, float]:
    """A cause worth fixing, the limit, a cause of unknown size, a minor cause, and last a prediction."""
    if not outcome.measured:
        return 2 + STATUSES.index(outcome.status), -(outcome.waste or 0), 0
    if outcome.rule.kind == "limit":
        return 1, -outcome.extent, -(outcome.waste or 0)
    if outcome.saving is None:
        return (2 if outcome.extent >= worthwhile else 3), 0, -(outcome.waste or 0)
    return (0 if outcome.saving >= worthwhile else 3), -round(outcome.saving, 6), -(outcome.waste or 0)
