"""The source lines that a finding points at."""

from __future__ import annotations

from collections import defaultdict
from pathlib import PureWindowsPath

import numpy as np

from frx.engine.facts import Facts
from frx.report.model import Location
from frx.rulebook.checks import detector_scope
from frx.rulebook.model import Detector
from frx.table.table import Array

_MOST = 5
_LEAST_SHARE = 0.05


def locate(facts: Facts, detector: Detector, launch: int) -> tuple[Location, ...]:
    """The heaviest lines of a launch, or of its kernel's other launches if only they have a listing."""
    about_lines = detector_scope(facts.book, detector) == "line"
    when = detector.lines_when or (detector.when if about_lines else None)
    if not when or not facts.table.size("line"):
        return ()
    inside = facts.owners("line", "launch") == launch
    if not inside.any():
        inside = facts.owners("line", "kernel") == facts.owners("launch", "kernel")[launch]
    rows = np.flatnonzero(inside & (facts.evaluate(when, "line") == 1))
    weights: Array = np.ones(len(rows))
    if detector.lines_weight:
        weights = np.nan_to_num(facts.evaluate(detector.lines_weight, "line")[rows])
    by_line = defaultdict(list)
    for row, weight in zip(rows.tolist(), weights.tolist(), strict=True):
        place = line_location(facts, row)
        by_line[(place.file, place.line) if place.line else place.address].append((weight, -row))
    total = float(weights.sum())
    heaviest = sorted(by_line.values(), key=lambda entries: -sum(weight for weight, _ in entries))[:_MOST]
    shares = [sum(weight for weight, _ in entries) / total if total > 0 else None for entries in heaviest]
    return tuple(
        line_location(facts, -max(entries)[1], share)
        for at, (entries, share) in enumerate(zip(heaviest, shares, strict=True))
        if not at or share is None or share >= _LEAST_SHARE
    )


def line_location(facts: Facts, row: int, share: float | None = None) -> Location:
    def text(part: str) -> str | None:
        value = facts.value(f"line.{part}", "line", row)
        return None if value is None else str(value)

    file, number = text("file"), facts.value("line.number", "line", row)
    # The folder is on the machine that built the kernel, and names its user.
    name = PureWindowsPath(file).name if file else None
    return Location(name, int(number) if number else None, text("text"), text("sass"), text("address"), share)
