"""What the HTML report draws of kernels, beyond the report: stalls, and the cost of each source line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from frx.engine.facts import Facts
from frx.report.evidence import Evidence
from frx.report.findings import largest_parts
from frx.report.locations import line_location
from frx.report.model import Kernel, Location, Measure, Report

_MOST_KERNELS, _MOST_INSTRUCTIONS, _MOST_LINES = 8, 1500, 400
_LEAST_STALL = 0.01


@dataclass(frozen=True)
class SourceLine:
    file: str | None
    line: int | None
    text: str
    share: float | None
    rules: tuple[str, ...]
    instructions: tuple[Location, ...] = ()


@dataclass(frozen=True)
class KernelFigure:
    kernel: Kernel
    stalls: tuple[Measure, ...]
    lines: tuple[SourceLine, ...]
    cost: str  # what a line's share is of
    left_out: int = 0


def kernel_figures(evidence: Evidence, report: Report) -> Iterator[KernelFigure]:
    facts = evidence.facts
    order = sorted(range(len(report.kernels)), key=lambda at: at != report.focus)
    for at in [at for at in order if report.kernels[at].metrics][:_MOST_KERNELS]:
        kernel, blamed = report.kernels[at], defaultdict[object, list[str]](list)
        for finding in (one for one in report.findings if one.kernel_index == at):
            for place in finding.locations:
                blamed[(place.file, place.line) if place.line else place.address].append(finding.rule)
        parts = largest_parts(facts, facts.book.breakdowns["stalls"][0], "launch", kernel.launch_index, _LEAST_STALL)
        stalls = tuple(Measure(name, facts.describe(name)[0], value, "ratio") for name, value in parts.items())
        lines, left_out = _measured_lines(facts, kernel, blamed)
        cost = "the warp samples" if lines else "the PTX instructions that are predicted to run"
        lines = lines or _predicted_lines(evidence, kernel, blamed)
        if stalls or lines:
            yield KernelFigure(kernel, stalls, tuple(lines), cost, left_out)


def _measured_lines(facts: Facts, kernel: Kernel, blamed: dict[object, list[str]]) -> tuple[list[SourceLine], int]:
    """Of the kernel's weightiest launch, or else of the first that has a listing."""
    if not facts.table.size("line"):
        return [], 0
    owners, launches = facts.owners("line", "launch"), facts.owners("launch", "kernel")
    listed = np.unique(owners[launches[owners] == launches[kernel.launch_index]]).tolist()
    rows = np.flatnonzero(owners == (kernel.launch_index if kernel.launch_index in listed or not listed else listed[0]))
    shares = facts.column("line.sample_share").values
    kept = set(rows[np.argsort(-np.nan_to_num(shares[rows]), kind="stable")][:_MOST_INSTRUCTIONS].tolist())
    by_line = defaultdict(list)
    for row in rows.tolist():
        place = line_location(facts, row, share=None if np.isnan(shares[row]) else float(shares[row]))
        by_line[(place.file, place.line) if place.line else place.address].append((row in kept, place))
    lines = []
    for key, entries in by_line.items():
        first, known = entries[0][1], [place.share for _, place in entries if place.share is not None]
        if shown := tuple(place for is_kept, place in entries if is_kept):
            rules = tuple(dict.fromkeys(blamed.get(key, ())))
            lines.append(
                SourceLine(first.file, first.line, first.text or "", sum(known) if known else None, rules, shown)
            )
    return sorted(lines, key=lambda one: (one.file != kernel.file, one.file or "", one.line or 0)), len(rows) - len(
        kept
    )


def _predicted_lines(evidence: Evidence, kernel: Kernel, blamed: dict[object, list[str]]) -> list[SourceLine]:
    own = [site for site in kernel.lines if site.get("file") == kernel.file]
    counts = {int(site.get("number") or 0): float(site.get("instructions") or 0) for site in own}
    total, text = (
        sum(float(site.get("instructions") or 0) for site in kernel.lines),
        evidence.texts.get(kernel.file or ""),
    )
    if not total or not counts or not text:
        return []
    first = min(*counts, kernel.line or 1)
    shown = list(enumerate(text.split("\n"), 1))[max(first - 1, 0) : max(counts)]
    shown = shown if len(shown) <= _MOST_LINES else [line for line in shown if line[0] in counts][:_MOST_LINES]
    return [
        SourceLine(
            kernel.file,
            at,
            line,
            counts[at] / total if counts.get(at) else None,
            tuple(blamed.get((kernel.file, at), ())),
        )
        for at, line in shown
    ]
