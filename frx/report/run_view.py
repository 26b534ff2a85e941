"""The run's entry in the report: its timelines, steps, metrics and framework tax."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from frx.engine.facts import Facts
from frx.engine.judge import Subject
from frx.report.findings import Describer, over_gpus
from frx.report.kernels import KernelWriter
from frx.report.model import Measure, RangeView, RunView, StepsView, Tax, TimelineView, WaitView
from frx.table.scopes import lineage

if TYPE_CHECKING:
    from frx.timeline.run import Run

_LEAST_TAX = 0.005


def run_view(describer: Describer, writer: KernelWriter, subject: Subject) -> RunView:
    facts = describer.facts

    def mean(name: str, mark: str | None = None) -> Measure:
        title, unit = facts.describe(name)
        return Measure(name, title, over_gpus(facts, name), unit, mark)

    metrics = []
    for entry in facts.book.panel.values():
        if facts.book.facts[entry.fact].scope in lineage("timeline"):
            show, bad, warn = (
                (facts.evaluate(e, "timeline") == 1).mean() if e else 0 for e in (entry.show, entry.bad, entry.warn)
            )
            mark = (
                "missing"
                if over_gpus(facts, entry.fact) is None
                else "bad"
                if bad >= 0.5
                else "warn"
                if warn >= 0.5
                else "ok"
            )
            metrics += [mean(entry.fact, mark)] if show or not entry.show else []
    score, tax = facts.value("run.tax", "run", 0), None
    if isinstance(score, float):
        parts = [part for part in map(mean, facts.book.breakdowns["tax"][0]) if float(part.value or 0) >= _LEAST_TAX]
        tax = Tax(
            round(score),
            str(facts.value("run.tax_band", "run", 0)),
            tuple(sorted(parts, key=lambda p: -float(p.value or 0))),
        )
    window = over_gpus(facts, "timeline.window")
    ruled_out, refuted, undecided = writer.others(subject)
    primary = subject.primary.rule.id if subject.primary else None
    return RunView(
        primary, window if isinstance(window, float) else None, tuple(metrics), ruled_out, refuted, undecided, tax
    )


def with_lines(view: RunView, run: Run) -> RunView:
    from frx.timeline.ranges import wait_shares

    def shown(file: str | None) -> str | None:
        return file and run.manifest.relative(file)

    waits = wait_shares([step for one in run.timelines if one.steps for step in one.steps.judged])
    return replace(
        view,
        waits=tuple(WaitView(wait[0], wait[1], shown(wait[2]), wait[3], share) for wait, share in waits.items()),
        ranges=tuple(RangeView(**vars(replace(one, file=shown(one.file)))) for one in run.ranges),
    )


def timeline_views(run: Run, facts: Facts) -> tuple[TimelineView, ...]:
    causes = facts.book.breakdowns["idle"][0]
    return tuple(
        TimelineView(
            one.rank,
            one.device,
            **vars(one.totals),
            source=one.source,
            shares={
                name.partition(".")[2]: one.values[name] for name in ("timeline.busy", *causes) if name in one.values
            },
        )
        for one in run.timelines
        if one.totals
    )


def steps_view(run: Run) -> StepsView | None:
    """Means over the ranks. The count is that of the rank that got furthest."""
    every = [one.steps for one in run.timelines if one.steps]
    if not every:
        return None
    phases = dict.fromkeys(phase for steps in every for phase in steps.shares)
    shares = {phase: sum(steps.shares.get(phase, 0) for steps in every) / len(every) for phase in phases}
    mean = sum(steps.mean_s for steps in every) / len(every)
    longest = max(every, key=lambda steps: steps.count)
    return StepsView(
        longest.count,
        mean,
        dict(sorted(shares.items(), key=lambda item: -item[1])),
        longest.warm_up,
        1 / mean,
        longest.spread,
        longest.variation,
    )
