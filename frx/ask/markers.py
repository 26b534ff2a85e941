"""Markers that a model proposes. They are checked like any others."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from frx.collect.refine import Round
from frx.collect.suggest import MOST, Suggestion, crosses, sampled_lines
from frx.recorder import markers as tree_of
from frx.render.templates import render

_PROPOSAL = re.compile(r"([^\s`'\"*(\[:]+\.py):(\d{1,9})(?: ?- ?(\d{1,9}))?[ `'\"*:,)-]*(.*)")
_HOT_LINES, _AROUND, _MOST_LINES = 8, 15, 300


def marker_prompt(run: Round, own: Sequence[Suggestion], question: str) -> str:
    hot, shown = sampled_lines(run.recorded)[:_HOT_LINES], defaultdict[str, set[int]](set)
    places = [place[:2] for _, _, stack in hot for place in stack] + [
        (r.file, r.line) for r in run.ranges if r.file and r.line
    ]
    for file, line in places:
        if (parsed := run.sources.parsed(file)) and sum(map(len, shown.values())) < _MOST_LINES:
            shown[file].update(range(max(line - _AROUND, 1), min(line + _AROUND, len(parsed[1])) + 1))
    sources = [
        (run.manifest.relative(file), "\n".join(f"{at:4} {parsed[1][at - 1][:200]}" for at in sorted(lines)))
        for file, lines in shown.items()
        if (parsed := run.sources.parsed(file))
    ]
    samples = [(share, phase, run.manifest.relative(stack[0][0]), stack[0][1]) for share, phase, stack in hot]
    marked = [(run.manifest.relative(one.file), one.start, one.end) for one in own]
    return render("marker_prompt.txt", samples=samples, marked=marked, sources=sources, question=question)


def proposed_markers(answer: str, run: Round, own: Sequence[Suggestion]) -> tuple[list[Suggestion], list[str]]:
    """Those that hold, and why each other one does not."""
    files = {run.manifest.relative(file): file for file in run.recorded.files()}
    accepted, refused = list[Suggestion](), []
    for name, first, last, reason in _PROPOSAL.findall(answer)[:MOST]:
        file, start, end = files.get(name.removeprefix("./")), int(first), int(last or first)
        try:
            if not file or not (parsed := run.sources.parsed(file)):
                raise tree_of.Refused("it is no file of the run")
            if not 1 <= start <= end <= len(parsed[1]):
                raise tree_of.Refused("the file has no such lines")
            tree_of.locate(*parsed, {"start": start, "end": end})
            words = f"the model proposed it: {' '.join(reason.split())[:200].rstrip('.') or 'it gave no reason'}"
            one, others = run.sources.suggestion(file, start, end, 0, words), [*own, *accepted]
            if one and any(crosses(one, other) for other in others):
                raise tree_of.Refused("it crosses another marker")
            if one and all((one.file, start, end) != (other.file, other.start, other.end) for other in others):
                accepted.append(one)
        except tree_of.Refused as refusal:
            refused.append(f"{name}:{start}-{end} is refused: {refusal}")
    return accepted, refused
