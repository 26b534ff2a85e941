"""A kernel's entry in the report: its metrics, its roofline, and what was ruled out or left open."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from frx.engine.judge import Outcome, Subject
from frx.expr.syntax import Expression
from frx.readers.kernel_names import function_name
from frx.report.findings import Describer
from frx.report.model import Kernel, Measure, Roofline, Undecided
from frx.rulebook.model import PanelRow
from frx.table.table import Value

if TYPE_CHECKING:
    from frx.static.launch import ResolvedLaunch

_LABEL_LENGTH = 56


def _labels(names: Sequence[str]) -> list[str]:
    """Short names that tell the kernels apart: the function, with its template arguments or a number if need be."""
    functions = [function_name(name) for name in names]
    uses, labels = Counter(functions), []
    for name, function in zip(names, functions, strict=True):
        rest = name[max(name.find(f"{function}<"), 0) :].partition(">(")
        with_arguments = rest[0] + ">" if rest[1] and rest[0].startswith(function) else function
        is_vague = uses[function] > 1 or function.lower().rstrip("0123456789") == "kernel"  # as CUTLASS names its own
        label = with_arguments if is_vague else function
        labels.append(label if len(label) <= _LABEL_LENGTH else label[: _LABEL_LENGTH - 3] + "...")
    repeats, seen = Counter(labels), Counter[str]()
    for at, label in enumerate(labels):
        seen[label] += 1
        labels[at] = f"{label} #{seen[label]}" if repeats[label] > 1 else label
    return labels


def _assumed(launch: ResolvedLaunch) -> str:
    return f"assuming {text}" if (text := launch.describe(assumed=True)) else ""


class KernelWriter:
    def __init__(self, describer: Describer) -> None:
        self._describer, self._facts = describer, describer.facts
        self._labels = _labels(self._facts.table.entities["kernel"])
        self._lacks: dict[tuple[Any, ...], tuple[str, ...]] = {}

    def kernel(self, subject: Subject, share: float | None, launch: ResolvedLaunch | None) -> Kernel:
        name = self._facts.table.entities["kernel"][subject.index]
        primary = subject.primary
        row = primary.row if primary else subject.row
        device = int(self._facts.owners("launch", "device")[row])
        saving = subject.saving
        file, line = (self._facts.value(part, "launch", row) for part in ("kernel.file", "kernel.line"))
        operator, annotation, traced_only = (
            self._facts.value(f"kernel.{part}", "launch", row) for part in ("operator", "annotation", "traced_only")
        )
        entries = (
            entry
            for entry in self._facts.book.panel.values()
            if self._facts.book.facts[entry.fact].scope in ("launch", "kernel")
        )
        metrics = filter(None, (self._metric(entry, row) for entry in (() if traced_only else entries)))
        ruled_out, refuted, undecided = ((), (), ()) if traced_only else self.others(subject)
        return Kernel(
            name=name,
            function=function_name(name),
            label=self._labels[subject.index],
            launches=subject.launches,
            duration_s=subject.duration,
            share=share,
            spread=self._spread(subject.index) if subject.launches > 1 and not traced_only else None,
            at_stake_s=None if saving is None or subject.duration is None else saving * subject.duration,
            primary=primary.rule.id if primary else None,
            gpu=device,
            launch_index=row,
            file=str(file) if file else None,
            line=int(line) if line else None,
            launch=", ".join(filter(None, [launch.describe(assumed=False), _assumed(launch)])) if launch else None,
            metrics=tuple(metric for metric in metrics if subject.launches or metric.predicted),
            lines=self._lines(row) if launch else (),
            roofline=None if traced_only else self._roofline(row, device),
            ruled_out=ruled_out,
            refuted=refuted,
            undecided=undecided,
            operator=str(operator) if operator else None,
            annotation=str(annotation) if annotation else None,
        )

    def others(self, subject: Subject) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Undecided, ...]]:
        """The rules that were ruled out, refuted and left undecided."""
        quiet, refuted, unknown = (
            [o for o in subject.outcomes.values() if o.status == status] for status in ("quiet", "refuted", "unknown")
        )
        undecided = tuple(Undecided(outcome.rule.id, self._lacking(outcome, subject.scope)) for outcome in unknown)
        return tuple(outcome.rule.id for outcome in quiet), tuple(outcome.rule.id for outcome in refuted), undecided

    def _spread(self, kernel: int) -> float | None:
        """Launches of another shape do other work, so they are no noise."""
        names = ("launch.duration", "launch.grid", "launch.block")
        durations, *shape = (
            self._facts.column(name).values[self._facts.inside("launch", "kernel", kernel)] for name in names
        )
        timed = ~np.isnan(durations)
        _, group, sizes = np.unique(
            np.nan_to_num(shape[0] * 2048 + shape[1])[timed], return_inverse=True, return_counts=True
        )
        if timed.sum() == len(sizes):
            return None
        errors = durations[timed] - (np.bincount(group, durations[timed]) / sizes)[group]
        return float(np.sqrt((errors**2).sum() / (timed.sum() - len(sizes))) / durations[timed].mean())

    def _lines(self, row: int) -> tuple[dict[str, Value], ...]:
        """Zeros are left out."""
        facts = self._facts
        names = [name for name, fact in facts.book.facts.items() if fact.scope == "site"]
        return tuple(
            {name.removeprefix("site."): value for name in names if (value := facts.value(name, "site", site))}
            for site in np.flatnonzero(facts.inside("site", "launch", row)).tolist()
        )

    def _metric(self, entry: PanelRow, row: int) -> Measure | None:
        def holds(expression: Expression | None) -> bool:
            return bool(expression and self._facts.evaluate(expression, "launch")[row] == 1)

        if entry.show and not holds(entry.show):
            return None
        known = self._facts.value(entry.fact, "launch", row) is not None
        mark = "missing" if not known else "bad" if holds(entry.bad) else "warn" if holds(entry.warn) else "ok"
        return self._describer.measure(entry.fact, "launch", row, mark)

    def _roofline(self, row: int, device: int) -> Roofline | None:
        parts = ("precision", "rate", "intensity", "ridge", "side", "mfu")
        values: list[Any] = [self._facts.value(f"roofline.{part}", "launch", row) for part in parts]
        if values[0] is None or (values[1] is None and values[2] is None):
            return None
        peaks = self._facts.gpus[device].peaks
        return Roofline(*values, peak=peaks.get(values[0]), bandwidth=peaks.get("bandwidth"))  # type: ignore[misc]

    def _lacking(self, outcome: Outcome, scope: str) -> tuple[str, ...]:
        """Kernels that lack the same facts share one answer, which is slow to work out."""
        if not outcome.detection.detectors:
            return ()
        when = outcome.detection.detectors[0].when
        if not self._facts.sees(scope, when.names):
            return tuple(name for name in when.names if name in self._facts.book.facts)
        key = (when.source, *(self._facts.value(name, scope, outcome.row) is None for name in when.names))
        if key not in self._lacks:
            self._lacks[key] = tuple(self._facts.lacking(when, scope, outcome.row))
        return self._lacks[key]
