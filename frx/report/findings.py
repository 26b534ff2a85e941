"""A rule's outcome, with its words, evidence and advice."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from frx.engine.facts import Blank, Facts
from frx.engine.judge import Outcome, Subject
from frx.expr.evaluate import evaluate
from frx.expr.syntax import Expression
from frx.report.commands import Commands
from frx.report.locations import locate, python_line
from frx.report.model import Advice, Finding, Measure, Target, Validation
from frx.rulebook.checks import detector_scope, own_names
from frx.rulebook.model import Detector
from frx.table.scopes import lineage
from frx.table.table import Value, cell

# Renders a message template, given the value and the unit of each name.
MessageWriter = Callable[[str, Callable[[str], tuple[Value, str]]], str]

_CONFIDENCE = {"confirmed": "high", "measured": "high", "likely": "medium", "possible": "low"}
_LEVELS = ("low", "medium", "high")
_MANY_RIVALS = 3
_MOST_SPEEDUP = 100.0
_BREAKDOWN_ROWS, _BREAKDOWN_LEAST = 3, 0.05


def over_gpus(facts: Facts, name: str, worst: bool = False) -> Value:
    """The mean, or the largest value, over the timelines that know a fact."""
    column = facts.column(name)
    if column.unit == "text":
        return facts.value(name, "timeline", 0)
    values = column.values[facts.owners("timeline", column.scope)]
    return None if np.isnan(values).all() else float((np.nanmax if worst else np.nanmean)(values))


def largest_parts(facts: Facts, names: Iterable[str], scope: str, row: int, least: float) -> dict[str, float]:
    """Those of a breakdown that reach `least`, the largest first."""
    values = {name: facts.value(name, scope, row) for name in names if facts.sees(scope, [name])}
    kept = [(name, value) for name, value in values.items() if isinstance(value, float) and value >= least]
    return dict(sorted(kept, key=lambda part: -part[1]))


@dataclass(frozen=True)
class Describer:
    facts: Facts
    write: MessageWriter
    commands: Commands
    damaged: bool = False  # the input is incomplete

    def measure(self, name: str, scope: str, row: int, mark: str | None = None) -> Measure:
        title, unit = self.facts.describe(name)
        return Measure(name, title, self.facts.value(name, scope, row), unit, mark, self.facts.is_predicted(name))

    def message(self, template: str, scope: str, row: int) -> str:
        return self.write(template, lambda name: (self.facts.value(name, scope, row), self.facts.describe(name)[1]))

    def finding(
        self, subject: Subject, outcome: Outcome, kernel: str | None, index: int | None, share: float | None
    ) -> Finding:
        rule, scope, row = outcome.rule, subject.scope, outcome.row
        detectors = outcome.detection.firing(row)
        shown = [(detector, self._where(detector, scope, row)) for detector in detectors]
        evidence = {name: self.measure(name, *at) for detector, at in shown for name in detector.evidence}
        rivals = subject.rivals(outcome)
        size = outcome.saving if outcome.measured else outcome.waste
        confidence, doubts = self._confidence(subject, outcome, rivals)
        weight = 1.0 if share is None and not outcome.measured else share
        message = " ".join(filter(None, (self.message(d.message, *at) for d, at in shown))) or f"{rule.title}."
        if scope == "timeline" and not rule.per_rank and self.facts.table.size(scope) > 1:
            message += f" That is for {self.facts.table.entities[scope][row]}, which shows it most."
        return Finding(
            rule=rule.id,
            title=rule.title,
            kind=rule.kind,
            status=outcome.status,
            confidence=confidence,
            doubts=doubts,
            kernel=kernel,
            kernel_index=index,
            rank=self._rank(outcome) if scope == "timeline" else None,
            saving=outcome.saving,
            score=None if size is None or weight is None else size * weight,
            speedup=None if outcome.saving is None else 1 / max(1 - outcome.saving, 1 / _MOST_SPEEDUP),
            share=share,
            extent=outcome.extent,
            message=message,
            evidence=tuple(measure for measure in evidence.values() if measure.value is not None),
            locations=python_line(self.facts, detectors, row)
            if scope == "timeline"
            else locate(self.facts, detectors, outcome.detection.detectors, row),
            breakdown=self._breakdown(self.facts.book.breakdowns[rule.explain][0], scope, row) if rule.explain else (),
            explains=tuple(
                other.rule.id
                for other in subject.outcomes.values()
                if other.hidden_by == rule.id and other.rule.kind != "limit"
            ),
            rivals=tuple(rivals),
            why=rule.why,
            unless=rule.unless,
            actions=tuple(
                Advice(action.do, action.effort, action.risk)
                for action in rule.actions
                if not action.when or self._applies(action.when, scope, row)
            ),
            validation=self._validation(outcome, scope, kernel),
        )

    def _applies(self, when: Expression, scope: str, row: int) -> bool:
        """Advice for kernels may also suit a run, which knows none of the facts that it asks about."""
        if self.facts.sees(scope, own_names(when.tree)):
            return bool(self.facts.evaluate(when, scope)[row] == 1)
        return bool(evaluate(when, Blank(self.facts))[0] == 1)

    def _rank(self, outcome: Outcome) -> int | None:
        """The rank, if the finding is about one among several."""
        ranks = self.facts.column("timeline.rank").values
        alone = outcome.rule.per_rank or len(set(ranks[outcome.detection.fired])) == 1 < len(set(ranks))
        return int(ranks[outcome.row]) if alone and ranks[outcome.row] == ranks[outcome.row] else None

    def _where(self, detector: Detector, scope: str, row: int) -> tuple[str, int]:
        """The row that a detector's words are about: the subject's, or the first inside it on which it fires."""
        own = detector_scope(self.facts.book, detector) or scope
        if own in (*lineage(scope), "device"):
            return scope, row
        firing = self.facts.inside(own, scope, row) & (self.facts.evaluate(detector.when, own) == 1)
        return own, int(firing.argmax())

    def _confidence(self, subject: Subject, outcome: Outcome, rivals: list[str]) -> tuple[str, tuple[str, ...]]:
        """It follows from the status, and each doubt caps it."""
        caps = {}
        if outcome.saving is not None and outcome.saving < subject.worthwhile and outcome is subject.primary:
            caps["it explains little of the time"] = "low"
        if rivals:
            caps[f"not ruled out: {', '.join(rivals)}"] = "low" if len(rivals) >= _MANY_RIVALS else "medium"
        if self.damaged:
            caps["the input is incomplete"] = "medium"
        return min([_CONFIDENCE[outcome.status], *caps.values()], key=_LEVELS.index), tuple(caps)

    def _breakdown(self, names: Iterable[str], scope: str, row: int) -> tuple[Measure, ...]:
        largest = largest_parts(self.facts, names, scope, row, _BREAKDOWN_LEAST)
        return tuple(self.measure(name, scope, row) for name in list(largest)[:_BREAKDOWN_ROWS])

    def _validation(self, outcome: Outcome, scope: str, kernel: str | None) -> Validation:
        facts, row, targets = self.facts, outcome.row, []
        for check in outcome.rule.checks:
            if not facts.sees(scope, [check.fact, *own_names(check.target.tree)]):
                continue
            title, unit = facts.describe(check.fact)
            was, predicted = facts.value(check.fact, scope, row), facts.is_predicted(check.fact)
            if scope == "timeline" and not outcome.rule.per_rank:
                was = over_gpus(facts, check.fact)
            # ncu can be asked for a counter that is missing now. Other evidence is checked by more of its kind.
            if was is not None or not (predicted or scope == "timeline"):
                target = cell(facts.evaluate(check.target, scope), row)
                targets.append(
                    Target(check.fact, title + " (predicted)" * predicted, unit, was, check.direction, target)
                )
        names = [target.fact for target in targets] or outcome.detection.detectors[0].names
        gpu = facts.gpus[facts.owners(scope, "device")[row]]
        measurable = scope == "launch" and any(detector.layer == "ncu" for detector in outcome.rule.detectors)
        measured = [origin for column in facts.table.columns.values() for origin in column.origins]
        command = self.commands.validate(names, kernel, gpu, measured) if measurable else None
        return Validation(command, tuple(targets))
