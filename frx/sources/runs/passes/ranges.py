"""Where a recorded run's steps spent their time: in marked ranges, and at the lines that waited."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from frx.sources.runs.formats.manifest import Manifest
from frx.sources.runs.formats.recorded import Recorded
from frx.sources.runs.formats.step_log import HostStep, Wait
from frx.sources.runs.passes.steps import summarize_steps
from frx.sources.runs.settings import Settings
from frx.table.table import Note


@dataclass(frozen=True)
class RangeTime:
    name: str
    file: str | None
    line: int | None
    end_line: int | None
    entries: int
    total_s: float  # over all processes, in steps or not
    share: float | None  # of the steps that are judged
    self_share: float | None  # outside other markers
    self_per_step_s: float | None


def range_times(recorded: Recorded, settings: Settings) -> list[RangeTime]:
    summaries = (summarize_steps(log.steps, settings) for log in recorded.logs)
    steps = [step for summary in summaries if summary for step in summary.judged]
    whole, count, times = sum(step.duration for step in steps), sum(step.count for step in steps), []
    for number, marker in recorded.markers.items():
        if marker.lines and number in recorded.totals:
            inside, own = (sum(step.ranges[number][at] for step in steps if number in step.ranges) for at in (0, 1))
            shares = (min(inside / whole, 1.0), min(own / whole, 1.0), own / count) if whole else (None, None, None)
            total, entries = recorded.totals[number]
            times.append(RangeTime(marker.name, marker.file, *marker.lines, entries, total, *shares))
    return sorted(times, key=lambda one: (-(one.self_share or 0), -one.total_s))


def wait_times(steps: Sequence[HostStep]) -> dict[Wait, float]:
    """Return the seconds of each wait, the longest first."""
    times: dict[Wait, float] = defaultdict(float)
    for step in steps:
        for wait, seconds in step.waits.items():
            times[wait] += seconds
    return dict(sorted(times.items(), key=lambda item: -item[1]))


def marker_notes(recorded: Recorded, manifest: Manifest) -> list[Note]:
    notes = []
    for asked in manifest.markers:
        placed = recorded.markers.get(asked.id)
        if placed and placed.refused:
            notes.append(Note("marker_refused", f"The marker {asked.name} was refused: {placed.refused}."))
        elif asked.id not in recorded.fired:
            why = (
                "its code did not run, or ran compiled"
                if placed
                else "its module was not loaded from source after start-up"
            )
            notes.append(Note("marker_never_fired", f"The marker {asked.name} never fired: {why}."))
        elif asked.id not in recorded.totals and recorded.is_whole:
            message = f"The marker {asked.name} fired only in loader workers or other threads, which are not timed."
            notes.append(Note("marker_not_timed", message))
    return notes
