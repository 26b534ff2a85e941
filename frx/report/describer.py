"""Facts and outcomes in the terms of the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct

from frx.engine.facts import Facts
from frx.engine.judge import Outcome, Subject
from frx.report.model import Mark, Measure, Undecided
from frx.table.scopes import RUN
from frx.table.table import Value

# Renders a message template, given the value and the unit of each name.
MessageWriter = Callable[[str, Callable[[str], tuple[Value, str]]], str]


class OtherRules(Struct, frozen=True):
    """The rules that gave a subject no finding."""

    ruled_out: tuple[str, ...] = ()
    refuted: tuple[str, ...] = ()
    undecided: tuple[Undecided, ...] = ()


class Describer:
    def __init__(self, facts: Facts, write: MessageWriter) -> None:
        self.facts = facts
        self.write = write
        self._lacks: dict[tuple[object, ...], tuple[str, ...]] = {}

    def measure(self, name: str, scope: str, row: int, mark: Mark | None = None) -> Measure:
        title, unit = self.facts.describe(name)
        value = self.facts.text(name, scope, row) if unit == "text" else self.facts.value(name, scope, row)
        return Measure(name, title, value, unit, mark, self.facts.is_predicted(name))

    def message(self, template: str, scope: str, row: int) -> str:
        return self.write(template, lambda name: (self.facts.value(name, scope, row), self.facts.describe(name)[1]))

    def other_rules(self, subject: Subject) -> OtherRules:
        return OtherRules(
            ruled_out=tuple(outcome.rule.id for outcome in subject.with_status("quiet")),
            refuted=tuple(outcome.rule.id for outcome in subject.with_status("refuted")),
            undecided=tuple(
                Undecided(outcome.rule.id, self._lacking(outcome, subject.scope))
                for outcome in subject.with_status("unknown")
            ),
        )

    def _lacking(self, outcome: Outcome, scope: str) -> tuple[str, ...]:
        """Kernels that lack the same facts share one answer, which is slow to work out."""
        facts = self.facts
        when = outcome.detection.detectors[0].when
        if not facts.sees(scope, when.names):
            return tuple(name for name in when.names if name in facts.book.facts)
        key = (when.source, *(facts.value(name, scope, outcome.row) is None for name in when.names))
        if key not in self._lacks:
            self._lacks[key] = tuple(facts.lacking(when, scope, outcome.row))
        return self._lacks[key]


def over_timelines(facts: Facts, name: str, worst: bool = False) -> Value:
    """Return the mean, or the largest value, over the timelines that know a fact."""
    column = facts.column(name)
    if column.unit == "text":
        return facts.text(name, RUN.scope, 0)
    values = column.values[facts.owners(RUN.scope, column.scope)]
    if np.isnan(values).all():
        return None
    return float(np.nanmax(values) if worst else np.nanmean(values))


def largest_parts(facts: Facts, names: Iterable[str], scope: str, row: int, least: float) -> dict[str, float]:
    """Return the parts of a breakdown that reach `least`, the largest first."""
    values = {name: facts.number(name, scope, row) for name in names if facts.sees(scope, [name])}
    kept = [(name, value) for name, value in values.items() if value is not None and value >= least]
    return dict(sorted(kept, key=lambda part: -part[1]))
