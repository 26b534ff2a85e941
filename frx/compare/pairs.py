"""What changed in one kernel, or in the run: its findings, its metrics and its targets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from frx.compare.model import Change, Pair, TargetCheck, Timing
from frx.engine.facts import Facts
from frx.report.describer import over_timelines
from frx.report.model import Finding, Kernel, Report, RunView
from frx.table.scopes import KERNEL, RUN
from frx.table.table import Value


@dataclass(frozen=True)
class JudgedSubject:
    """A kernel or the run, on one side of a comparison."""

    entry: Kernel | RunView
    causes: dict[str, Finding]

    @classmethod
    def of(cls, report: Report, entry: Kernel | RunView) -> JudgedSubject:
        return cls(entry, report.causes_of(entry if isinstance(entry, Kernel) else None))

    @property
    def kernel(self) -> Kernel | None:
        return self.entry if isinstance(self.entry, Kernel) else None

    @property
    def cleared(self) -> set[str]:
        return {*self.entry.ruled_out, *self.entry.refuted}

    @property
    def undecided(self) -> set[str]:
        return {one.rule for one in self.entry.undecided}


def pair_of(old: JudgedSubject, new: JudgedSubject, label: str, timing: Timing | None, facts: Facts) -> Pair:
    """`facts` are the later side's."""
    still_found = {*new.causes, *(rule for finding in new.causes.values() for rule in finding.explains)}
    changes = list(_changes(old, new, facts))
    unverifiable = {
        measure.fact for rule, finding in old.causes.items() if rule in new.undecided for measure in finding.evidence
    }
    return Pair(
        before=old.kernel.name if old.kernel else None,
        after=new.kernel.name if new.kernel else None,
        label=label,
        timing=timing,
        primary_before=old.entry.primary,
        primary_after=new.entry.primary,
        resolved=tuple(rule for rule in old.causes if rule in new.cleared),
        remaining=tuple(rule for rule in old.causes if rule in still_found),
        new=tuple(rule for rule in new.causes if rule in old.cleared),
        uncovered=tuple(rule for rule in new.causes if rule not in old.causes and rule not in old.cleared),
        unverified=tuple(rule for rule in old.causes if rule not in still_found and rule not in new.cleared),
        improved=tuple(change for change, is_better in changes if is_better and change.fact not in unverifiable),
        regressed=tuple(change for change, is_better in changes if not is_better),
        targets=tuple(check for finding in old.causes.values() for check in _targets(finding, new, facts)),
    )


def _changes(old: JudgedSubject, new: JudgedSubject, facts: Facts) -> Iterator[tuple[Change, bool]]:
    """Yield each metric that moved, and whether for the better."""
    limits = facts.gpus[new.kernel.gpu if new.kernel else 0].limits
    for metric in old.entry.metrics:
        row = facts.book.panel.get(metric.fact)
        was = metric.value
        # A metric is hidden once it has nothing to show, so the later value comes from the facts.
        now = _value_now(metric.fact, new, facts)
        if not (row and row.better and isinstance(was, float) and isinstance(now, float)):
            continue
        least = limits["share_change"] if metric.unit == "ratio" else 0
        if abs(now - was) > max(limits["metric_change"] * max(was, now), least):
            title = f"{metric.title} (predicted)" if metric.predicted else metric.title
            is_better = now < was if row.better == "lower" else now > was
            yield Change(metric.fact, title, metric.unit, was, now), is_better


def _value_now(name: str, subject: JudgedSubject, facts: Facts, worst: bool = False) -> Value:
    scope = KERNEL.scope if subject.kernel else RUN.scope
    if name not in facts.book.facts or not facts.sees(scope, [name]):
        return None
    if subject.kernel:
        return facts.value(name, scope, subject.kernel.launch_index)
    return over_timelines(facts, name, worst)


def _targets(finding: Finding, new: JudgedSubject, facts: Facts) -> Iterator[TargetCheck]:
    rule = facts.book.rules.get(finding.rule)
    for target in finding.validation.targets:
        now = _value_now(target.fact, new, facts, worst=rule is not None and rule.per_rank)
        if new.kernel and finding.rule in new.undecided:
            now = None  # what is known of it may be only the harmless part
        met = None
        if isinstance(now, float) and isinstance(target.target, float):
            met = now < target.target if target.direction == "below" else now > target.target
        yield TargetCheck(
            finding.rule, target.title, target.unit, target.was, now, target.direction, target.target, met
        )
