"""Propose markers: on the lines that the stack samples suspect, and inside ranges that are too wide."""

from __future__ import annotations

import ast
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frx.collect.marker_files import parse_source
from frx.collect.record import digest
from frx.errors import FrxError
from frx.recorder import markers as tree_of
from frx.sources.runs.formats.manifest import Manifest
from frx.sources.runs.formats.recorded import Place, Recorded
from frx.sources.runs.passes.ranges import RangeTime

MOST = 40
_DOING = {"input": ", waiting for the loader", "checkpoint": ", saving", "sync": ", waiting for the GPU", "other": ""}


@dataclass(frozen=True)
class Suggestion:
    file: str
    start: int
    end: int
    first: str
    last: str
    share: float
    reason: str
    is_new: bool = True


class Sources:
    """The files of a run, as long as they are as they were then."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._parsed: dict[str, tuple[ast.Module, list[str]] | None] = {}
        self.unusable: list[str] = []

    def path(self, file: str) -> Path:
        """The run may have been moved here with its project."""
        return Path(file) if Path(file).is_file() else Path(self._manifest.relative(file)).resolve()

    def parsed(self, file: str) -> tuple[ast.Module, list[str]] | None:
        if file not in self._parsed:
            path = self.path(file)
            is_same = self._manifest.sources.get(file) in (None, digest(path))
            found = parse_source(path) if is_same else None
            self._parsed[file] = found and (found[0], found[1].split("\n"))
            self.unusable += [] if found else [self._manifest.relative(file)]
        return self._parsed[file]

    def statement_at(self, file: str, line: int) -> ast.stmt | None:
        parsed = self.parsed(file)
        holding = (one for one, _, _ in tree_of.statements(parsed[0])) if parsed else ()
        return next(
            reversed([one for one in holding if tree_of.first_line(one) <= line <= tree_of.last_line(one)]), None
        )

    def suggestion(self, file: str, start: int, end: int, share: float, reason: str) -> Suggestion | None:
        if not (parsed := self.parsed(file)):
            return None
        try:
            tree_of.locate(*parsed, {"start": start, "end": end})
        except tree_of.Refused:
            return None
        first, last = (parsed[1][number - 1].strip() for number in (start, end))
        return Suggestion(str(self.path(file)), start, end, first, last, share, reason)


def sampled_lines(recorded: Recorded) -> list[tuple[float, str, tuple[Place, ...]]]:
    """Each innermost line of the user's, by its share of the samples, with its usual phase and callers."""
    total, by_line = sum(recorded.stacks.values()), defaultdict[Place, Counter[tuple[str, tuple[Place, ...]]]](Counter)
    for (phase, places), count in recorded.stacks.items():
        by_line[places[0]][phase, places] += count
    lines = [(stacks.total() / total, *stacks.most_common(1)[0][0]) for stacks in by_line.values()]
    return sorted(lines, key=lambda line: -line[0])


def suggest(recorded: Recorded, ranges: Sequence[RangeTime], sources: Sources, least: float) -> list[Suggestion]:
    """`least` is the share of a step that is worth a marker. One is kept from half of it, and split from twice."""
    if not recorded.stacks and not ranges:
        raise FrxError("the run has no stack samples and no markers; collect at least 10 steps of it with --mode dev")
    tried = {(one.file, one.line, one.end_line) for one in ranges}
    chosen: dict[tuple[str, int, int], Suggestion] = {}
    for file, start, end, share, reason in (
        *_kept(ranges, least / 2),
        *_suspects(recorded, sources, least),
        *_parts(ranges, sources, 2 * least),
    ):
        if (file, start, end) not in chosen and (one := sources.suggestion(file, start, end, share, reason)):
            chosen[file, start, end] = replace(one, is_new=(file, start, end) not in tried)
    if not chosen and sources.unusable:
        raise FrxError(f"{', '.join(sources.unusable[:3])} changed since the run, or cannot be read; collect it again")
    return _nested(sorted(chosen.values(), key=lambda one: -one.share))[:MOST]


Proposal = tuple[str, int, int, float, str]


def _kept(ranges: Sequence[RangeTime], least: float) -> Iterator[Proposal]:
    for one in ranges:
        if one.file and one.line and one.end_line and (one.share or 0) >= least:
            yield one.file, one.line, one.end_line, one.share or 0, f"it took {one.share:.0%} of a step"


def _suspects(recorded: Recorded, sources: Sources, least: float) -> Iterator[Proposal]:
    hot = [line for line in sampled_lines(recorded) if line[0] >= least]
    for depth in range(max((len(places) for _, _, places in hot), default=0)):
        for share, phase, places in (line for line in hot if len(line[2]) > depth):
            (file, line, _), (_, _, function) = places[depth], places[max(depth - 1, 0)]
            statement = sources.statement_at(file, line)
            if statement and not isinstance(statement, (*tree_of.FUNCTIONS, ast.ClassDef)):
                doing = _DOING.get(phase, f", in the {phase} phase")
                reason = f"it leads to {function}(), with " if depth else ""
                reason += f"{share:.0%} of the stack samples{doing}"
                yield file, tree_of.first_line(statement), tree_of.last_line(statement), share, reason


def _parts(ranges: Sequence[RangeTime], sources: Sources, least: float) -> Iterator[Proposal]:
    for one in ranges:
        share = one.self_share or 0
        if not (share >= least and one.file and one.line and one.end_line and (parsed := sources.parsed(one.file))):
            continue
        try:
            run = tree_of.locate(*parsed, {"start": one.line, "end": one.end_line})[0][1]
        except tree_of.Refused:  # the calls of a call marker
            continue
        reason = f"part of lines {one.line}-{one.end_line}, whose {share:.0%} of a step no marker explains"
        for part in run if len(run) > 1 else [part for block in tree_of.blocks_of(run[0]) for part in block]:
            if not isinstance(
                part, (*tree_of.FUNCTIONS, ast.ClassDef, ast.Pass, ast.Global, ast.Nonlocal, ast.Break, ast.Continue)
            ):
                yield one.file, tree_of.first_line(part), tree_of.last_line(part), share / 2, reason


def crosses(one: Suggestion, other: Suggestion) -> bool:
    """Whether they overlap, and neither holds the other."""
    first, second = sorted((one, other), key=lambda each: (each.start, -each.end))
    return one.file == other.file and second.start <= first.end < second.end


def _nested(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    kept: list[Suggestion] = []
    for one in suggestions:
        kept += [] if any(crosses(one, other) for other in kept) else [one]
    return kept


def markers_text(suggestions: Sequence[Suggestion], base: Path) -> str:
    """markers.yaml, with paths from `base`. Texts are written as JSON, which YAML reads."""
    lines = ["version: 1", "markers:" if suggestions else "markers: []"]
    for one in suggestions:
        at = f"{os.path.relpath(one.file, base)}:{one.start}" + (f"-{one.end}" if one.end > one.start else "")
        entry = {"at": at, "name": place_name(one), "reason": one.reason, "first": one.first, "last": one.last}
        lines += [
            f"  {' ' if n else '-'} {key}: {json.dumps(text, ensure_ascii=not text.isprintable())}"
            for n, (key, text) in enumerate(entry.items())
        ]
    return "\n".join(lines) + "\n"


def place_name(one: Suggestion) -> str:
    path = Path(one.file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}:{one.start}" + (f"-{one.end}" if one.end > one.start else "")
