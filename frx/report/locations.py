"""The source lines that a finding points at."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np

from frx.engine.facts import Facts
from frx.report.model import Location, Measure
from frx.rulebook.checks import line_scope
from frx.rulebook.model import Detector
from frx.table.table import Array

_MOST = 5
_LEAST_SHARE = 0.05


def locate(
    facts: Facts, firing: Sequence[Detector], detectors: Sequence[Detector], launch: int
) -> tuple[Location, ...]:
    """By the most direct detector that knows source lines; else by address; else at the kernel's definition."""
    candidates = (_heaviest(facts, detector, launch) for detector in dict.fromkeys([*firing, *detectors]))
    found = [places for places in candidates if places]
    file, line = (facts.value(name, "launch", launch) for name in ("kernel.file", "kernel.line"))
    definition = (Location(str(file), int(line)),) if file and line else ()
    return next((places for places in found if places[0].line), found[0] if found else definition)


def _heaviest(facts: Facts, detector: Detector, launch: int) -> tuple[Location, ...]:
    """A launch's lines, or those of its kernel's other launches if only they have a listing."""
    scope = line_scope(facts.book, detector)
    if not scope or not facts.table.size(scope):
        return ()
    inside = facts.inside(scope, "launch", launch)
    if not inside.any():
        inside = facts.owners(scope, "kernel") == facts.owners("launch", "kernel")[launch]
    rows = np.flatnonzero(inside & (facts.evaluate(detector.lines_when or detector.when, scope) == 1))
    weights: Array = np.ones(len(rows))
    if detector.lines_weight:
        weights = np.nan_to_num(facts.evaluate(detector.lines_weight, scope)[rows])
    by_line = defaultdict(list)
    for row, weight in zip(rows.tolist(), weights.tolist(), strict=True):
        place = line_location(facts, row, scope)
        by_line[(place.file, place.line) if place.line else place.address].append((weight, -row))
    total = float(weights.sum())
    heaviest = sorted(by_line.values(), key=lambda entries: -sum(weight for weight, _ in entries))[:_MOST]
    shares = [sum(weight for weight, _ in entries) / total if total > 0 else None for entries in heaviest]
    return tuple(
        line_location(facts, -max(entries)[1], scope, share, detector.lines_show)
        for at, (entries, share) in enumerate(zip(heaviest, shares, strict=True))
        if not at or share is None or share >= _LEAST_SHARE
    )


def line_location(
    facts: Facts, row: int, scope: str = "line", share: float | None = None, show: Sequence[str] = ()
) -> Location:
    def text(part: str) -> str | None:
        value = facts.value(f"{scope}.{part}", scope, row) if f"{scope}.{part}" in facts.book.facts else None
        return None if value is None else str(value)

    file, number = text("file"), facts.value(f"{scope}.number", scope, row)
    if file and scope == "line":  # its folder is on the machine that built the kernel, and names its user
        own = str(facts.value("kernel.file", scope, row))
        file = own if PureWindowsPath(own).name == PureWindowsPath(file).name else PureWindowsPath(file).name
    measures = (
        Measure(name, facts.describe(name)[0], facts.value(name, scope, row), facts.describe(name)[1]) for name in show
    )
    known = tuple(measure for measure in measures if measure.value is not None)
    return Location(file, int(number) if number else None, text("text"), text("sass"), text("address"), share, known)


def python_line(facts: Facts, detectors: Sequence[Detector], row: int) -> tuple[Location, ...]:
    """From a text such as `aten::item in train.py(42): main`."""
    texts = (str(facts.value(detector.place, "timeline", row)) for detector in detectors if detector.place)
    found = filter(None, (re.search(r"(?:^| in )((?:(?! in ).)+\.py)\((\d{1,9})\)(?:: (.*))?", text) for text in texts))
    return tuple(Location(one[1], int(one[2]), None if one[3] == "<module>" else one[3]) for one in found)
