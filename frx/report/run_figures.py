"""What the HTML report draws of a run, beyond the report. Each figure is bounded, whatever the size of the run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from frx.engine.facts import Facts
from frx.report.model import Report

if TYPE_CHECKING:
    from frx.timeline.model import Timeline

_MOST_LANES, _MOST_BARS, _MOST_CELLS, _MOST_EDGES = 8, 120, 1024, 2000
_LEAST_HEAT = 0.01
_BY_RANK = ("rank.lateness", "rank.waiting", "timeline.exposed_communication")


@dataclass(frozen=True)
class Bar:
    first: int
    count: int
    seconds: Mapping[str, float]  # of one step, by part


@dataclass(frozen=True)
class StepFigure:
    clock: str  # gpu or host
    lane: str
    titles: Mapping[str, str]  # of the parts, in order
    bars: tuple[Bar, ...]


@dataclass(frozen=True)
class HeatRow:
    title: str
    cells: tuple[tuple[str, float | None], ...]


@dataclass(frozen=True)
class RunFigures:
    lanes: tuple[dict[str, Any], ...]  # as the page's script reads them
    titles: Mapping[str, str]  # of the causes in them
    steps: tuple[StepFigure, ...]
    heat: tuple[HeatRow, ...]
    timelines: int


def run_figures(timelines: Sequence[Timeline], facts: Facts, report: Report) -> RunFigures:
    blamed = {finding.rank for finding in report.findings} - {None}
    ordered = sorted(timelines, key=lambda one: one.rank not in blamed)
    drawn = [one for one in ordered if one.strip][:_MOST_LANES]
    causes = {cause for one in drawn if one.strip for cause in one.strip.causes}
    titles = {"busy": "GPU busy"} | {
        cause: facts.describe(name)[0] for name in facts.book.breakdowns["idle"][0] if (cause := name[5:]) in causes
    }
    lanes = tuple(
        {
            "label": _label(one),
            "causes": strip.causes,
            "names": strip.names,
            "lengths": strip.lengths.tolist(),
            "kinds": strip.kinds.tolist(),
            "grain": strip.grain,
            "steps": strip.steps[:_MOST_EDGES].tolist(),
        }
        for one in timelines
        if (strip := one.strip) and any(one is other for other in drawn)
    )
    steps = tuple(_step_figures(ordered[0], titles)) if ordered else ()
    return RunFigures(lanes, titles, steps, tuple(_heat(timelines, facts)), len(timelines))


def _label(one: Timeline) -> str:
    parts = [f"rank {one.rank}"] * (one.rank is not None) + [f"GPU {one.device}"] * (one.device is not None)
    return ", ".join(parts) or one.source


def _step_figures(one: Timeline, titles: Mapping[str, str]) -> Iterator[StepFigure]:
    traced = len(one.strip.by_step) if one.strip else 0
    if one.strip and traced > 1:
        rows = [dict(zip(one.strip.causes, row, strict=True)) for row in (one.strip.by_step / 1e9).tolist()]
        own = {cause: title for cause, title in titles.items() if cause in one.strip.causes}
        yield StepFigure("gpu", _label(one), own, tuple(_bars([(1, row) for row in rows])))
    if one.steps and len(one.steps.judged) > max(traced, 1):
        parts = []
        for step in one.steps.judged:
            spent = sum(step.phases.values())
            scale = min(step.duration / spent, 1) if spent else 1  # a user's own phases may nest
            phases = {phase: seconds * scale for phase, seconds in step.phases.items()}
            parts.append((step.count, phases | {"other": phases.get("other", 0) + max(step.duration - spent, 0)}))
        phases_by_share = sorted(one.steps.shares, key=lambda phase: -one.steps.shares[phase] if one.steps else 0)
        yield StepFigure("host", _label(one), {phase: phase for phase in phases_by_share}, tuple(_bars(parts)))


def _bars(steps: Sequence[tuple[int, Mapping[str, float]]]) -> Iterator[Bar]:
    size, first = -(-len(steps) // _MOST_BARS), 1
    for group in (steps[at : at + size] for at in range(0, len(steps), size)):
        count, names = sum(count for count, _ in group), {name for _, parts in group for name in parts}
        yield Bar(first, count, {name: sum(parts.get(name, 0) for _, parts in group) / count for name in names})
        first += count


def _heat(timelines: Sequence[Timeline], facts: Facts) -> Iterator[HeatRow]:
    if len(timelines) < 2:
        return
    rows: dict[str, list[Any]] = {
        facts.describe(name)[0]: [one.values.get(name) for one in timelines]
        for name in (*_BY_RANK, *facts.book.breakdowns["idle"][0])
    }
    for phase in (
        ()
        if any(one.totals for one in timelines)
        else dict.fromkeys(p for one in timelines if one.steps for p in one.steps.shares)
    ):
        rows[f"Host: {phase}"] = [one.steps and one.steps.shares.get(phase) for one in timelines]
    size, labels = -(-len(timelines) // _MOST_CELLS), list(map(_label, timelines))
    for title, values in list(rows.items())[:24]:
        groups = (range(at, min(at + size, len(values))) for at in range(0, len(values), size))
        worst = (max(group, key=lambda at: values[at] or 0) for group in groups)
        if any((value or 0) >= _LEAST_HEAT for value in values):
            yield HeatRow(title, tuple((labels[at], values[at]) for at in worst))
