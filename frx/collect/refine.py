"""Collect, suggest and mark in rounds, until the time sits on a few lines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frx.atomic import write_atomically
from frx.collect.bundle import new_folder
from frx.collect.marker_files import checked, read_markers
from frx.collect.record import Collected, Request, record
from frx.collect.suggest import SampledLine, Sources, Suggestion, markers_text, sampled_lines, suggest
from frx.collect.trials import require_steps
from frx.errors import FrxError
from frx.sources.parts import is_container, parts_of
from frx.sources.runs.formats.manifest import Manifest, read_manifest
from frx.sources.runs.formats.recorded import Recorded, read_recorded
from frx.sources.runs.formats.step_log import json_lines
from frx.sources.runs.passes.ranges import RangeTime, range_times
from frx.sources.runs.settings import Settings

_MOST_LINES = 5


@dataclass(frozen=True)
class HotLine:
    file: str
    line: int
    share: float
    per_step_s: float | None  # None if the share is only sampled
    text: str
    callers: tuple[str, ...]


class Round:
    """A recorded run, read for its lines."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.manifest, self.recorded = _read_run(path)
        self.ranges: list[RangeTime] = range_times(self.recorded, settings)
        self.sources = Sources(self.manifest)
        self._least_share = settings.limits["line_share"]

    def suggestions(self) -> list[Suggestion]:
        return suggest(self.recorded, self.ranges, self.sources, self._least_share)

    def hot_lines(self) -> list[HotLine]:
        """Return the lines that take the most time: by the markers' own time, or else by the stack samples."""
        sampled = sampled_lines(self.recorded)
        candidates = [
            (one.file, one.line, one.end_line or one.line, one.self_share, one.self_per_step_s)
            for one in self.ranges
            if one.file and one.line
        ]
        if not candidates:
            candidates = [(one.file, one.line, one.line, one.share, None) for one in sampled]
        lines = []
        for file, line, end, share, seconds in candidates:
            if share and share >= self._least_share:
                parsed = self.sources.parsed(file)
                text = parsed.lines[line - 1].strip() if parsed else ""
                callers = self._callers(sampled, file, line, end)
                lines.append(HotLine(self.manifest.relative(file), line, share, seconds, text, callers))
        return sorted(lines, key=lambda one: -one.share)[:_MOST_LINES]

    def _callers(self, sampled: Sequence[SampledLine], file: str, start: int, end: int) -> tuple[str, ...]:
        """Return the callers of the most sampled of these lines, from the innermost outwards."""
        for one in sampled:
            if one.file == file and start <= one.line <= end:
                return tuple(f"{self.manifest.relative(caller)}:{line}" for caller, line, _ in one.stack[1:])
        return ()


def _read_run(path: Path) -> tuple[Manifest, Recorded]:
    if not is_container(path):
        raise FrxError(f"{path} is no folder or zip of a run" if path.exists() else f"{path} does not exist")
    manifest = None
    recorded = Recorded()
    for part in parts_of(path):
        depth = part.inside.count("/")
        if part.member:  # a zip holds the run's folder
            depth -= 1
        if part.name == "manifest.json" and depth <= 0:
            with part.open() as stream:
                manifest = read_manifest("\n".join(stream.lines()), stream.name)
        elif part.name == "trace.jsonl" and depth <= 1:
            with part.open() as stream:
                recorded = read_recorded(json_lines(stream.lines(), part.name, []), part.name)
    if not manifest:
        raise FrxError(f"{path} is no run of `frx collect`")
    return manifest, recorded


def _whole_rounds(folder: Path, settings: Settings) -> list[Round]:
    """Return the rounds in a folder that ran to their end, in order."""
    paths = [path for path in folder.glob("round-*") if (path / "manifest.json").is_file()]
    paths.sort(key=lambda path: (len(path.name), path.name))
    rounds = (Round(path, settings) for path in paths)
    return [one for one in rounds if one.manifest.status in ("stopped", "completed") and one.recorded.has_steps]


def run_rounds(
    request: Request, folder: Path, rounds: int, settings: Settings, finished: Callable[[Collected], None]
) -> tuple[list[Round], bool]:
    """Run the rounds that are missing. Return all whole ones, and whether there is nothing left to mark."""
    done = _whole_rounds(folder, settings)
    while True:
        suggestions = done[-1].suggestions() if done else []
        settled = bool(done) and not any(one.is_new for one in suggestions)
        if settled or len(done) >= rounds:
            return done, settled
        place = new_folder(folder, f"round-{len(done) + 1}", may_number=True)
        markers = request.markers
        if done:
            file = folder / f"{place.name}.markers.yaml"
            write_atomically(file, markers_text(suggestions, folder))
            written, _ = read_markers(file)
            markers = checked(written, request.command)
        collected = record(replace(request, markers=markers), place)
        require_steps(collected)
        finished(collected)
        done.append(Round(place, settings))
