"""Collect, suggest and mark in rounds, until the time sits on a few lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from frx.atomic import write_atomically
from frx.collect.bundle import new_folder
from frx.collect.marker_files import checked, read_markers
from frx.collect.record import Collected, Request, record
from frx.collect.suggest import Sources, Suggestion, markers_text, sampled_lines, suggest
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
        self.path, self.recorded, manifest = path, Recorded(), None
        if not is_container(path):
            raise FrxError(f"{path} is no folder or zip of a run" if path.exists() else f"{path} does not exist")
        for part in parts_of(path):
            if part.name in ("manifest.json", "trace.jsonl") and part.inside.count("/") <= bool(part.member) + (
                part.name != "manifest.json"
            ):
                with part.open() as stream:
                    if part.name == "manifest.json":
                        manifest = read_manifest("\n".join(stream.lines()), stream.name)
                    else:
                        self.recorded = read_recorded(json_lines(stream.lines(), part.name, []), part.name)
        if not manifest:
            raise FrxError(f"{path} is no run of `frx collect`")
        self.manifest: Manifest = manifest
        self.ranges: list[RangeTime] = range_times(self.recorded, settings)
        self.sources, self._least = Sources(manifest), settings.limits["line_share"]

    def suggestions(self) -> list[Suggestion]:
        return suggest(self.recorded, self.ranges, self.sources, self._least)

    def hot_lines(self) -> list[HotLine]:
        """By the markers' own time, or else by the samples."""
        sampled = sampled_lines(self.recorded)
        timed = [
            (r.file, r.line, r.end_line or r.line, r.self_share, r.self_per_step_s)
            for r in self.ranges
            if r.file and r.line
        ]
        lines = []
        for file, line, end, share, seconds in timed or [(p[0][0], p[0][1], p[0][1], s, None) for s, _, p in sampled]:
            if share and share >= self._least:
                stack = next(
                    (places for _, _, places in sampled if places[0][0] == file and line <= places[0][1] <= end), ()
                )
                callers = tuple(f"{self.manifest.relative(place[0])}:{place[1]}" for place in stack[1:])
                text = parsed[1][line - 1].strip() if (parsed := self.sources.parsed(file)) else ""
                lines.append(HotLine(self.manifest.relative(file), line, share, seconds, text, callers))
        return sorted(lines, key=lambda one: -one.share)[:_MOST_LINES]


def run_rounds(
    request: Request, folder: Path, rounds: int, settings: Settings, finished: Callable[[Collected], None]
) -> tuple[list[Round], bool]:
    """All whole rounds, earlier ones included, and whether there is nothing left to mark."""
    paths = sorted(
        (path for path in folder.glob("round-*") if (path / "manifest.json").is_file()),
        key=lambda p: (len(p.name), p.name),
    )
    done = [
        one
        for one in (Round(path, settings) for path in paths)
        if one.manifest.status in ("stopped", "completed") and one.recorded.has_steps
    ]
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
            markers = checked(read_markers(file)[0], request.command)
        collected = record(replace(request, markers=markers), place)
        require_steps(collected)
        finished(collected)
        done.append(Round(place, settings))
