"""The host's side of a trace: what its names mean, and what ran at a given moment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from frx.sources.runs.formats import events as ev
from frx.sources.runs.passes.spans import NOTHING, Spans
from frx.sources.runs.settings import Settings
from frx.table.places import Place, PlacedText
from frx.table.table import Array

_SAMPLES = 24
_LONGEST_NAME = 100


class Names:
    def __init__(self, trace: ev.Trace, settings: Settings) -> None:
        self.texts: list[str] = list(trace.names)
        self._patterns = {
            label: re.compile("|".join(f"(?:{one})" for one in patterns))
            for label, patterns in settings.patterns.items()
        }
        self._verdicts = {label: np.full(len(self.texts), -1, dtype=np.int8) for label in self._patterns}

    def match(self, label: str, events: Array) -> Array:
        """Each name is tested once, and only if an event asks."""
        known = self._verdicts[label]
        names = events["name"]
        for name in np.unique(names[known[names] < 0]).tolist():
            known[name] = self._patterns[label].search(self.texts[name]) is not None
        return np.asarray(known[names] == 1)


class Host:
    """The host events of the processes that feed one GPU."""

    def __init__(self, names: Names, events: Mapping[int, Array]) -> None:
        self.names, self.events = names, events
        self.calls = events[ev.API]
        self._sorted: dict[int, tuple[Array, Array]] = {}

    def marks(self, label: str) -> Array:
        """The operators, annotations and Python calls of a kind, by their start."""
        parts = [self.events[kind] for kind in (ev.OPERATOR, ev.ANNOTATION, ev.PYTHON, ev.OVERHEAD)]
        found = np.concatenate([part[self.names.match(label, part)] for part in parts])
        return found[np.argsort(found["start"], kind="stable")]

    def marked(self, label: str) -> Spans:
        return Spans.covering(self.marks(label))

    def working(self) -> Spans:
        spans = NOTHING
        for kind in (ev.OPERATOR, ev.API):
            spans |= Spans.covering(self.events[kind])
        return spans

    def innermost(self, kind: int, time: int, lane: int | None, skip: str | None = None) -> str | None:
        """The name of the innermost event at a time, on one thread or on any, other than those that `skip` labels."""
        events = self.events[kind]
        if kind not in self._sorted:
            self._sorted[kind] = (np.ascontiguousarray(events["start"]), np.maximum.accumulate(events["end"]))
        starts, reach = self._sorted[kind]
        near = events[np.searchsorted(reach, time) : np.searchsorted(starts, time, "right")]
        near = near[(near["end"] >= time) & (True if lane is None else near["lane"] == lane)]
        near = near[~self.names.match(skip, near)] if skip else near
        return self.names.texts[near["name"][np.argmin(near["end"] - near["start"])]] if len(near) else None

    def context(self, time: int, lane: int | None) -> tuple[str | None, str | None, str | None]:
        """The operator, the annotation and the user's Python function."""
        return (
            self.innermost(ev.OPERATOR, time, lane, "step"),
            self.innermost(ev.ANNOTATION, time, lane, "step")
            or (self.innermost(ev.ANNOTATION, time, None, "step") if lane is not None else None),
            self.innermost(ev.PYTHON, time, lane, "library_frame"),
        )

    def culprit(self, spans: Spans, times: Array | None = None) -> str | None:
        """Say what the host ran during most of `spans`, or at the last of `times` before each of them."""
        if not spans.total:
            return None
        moments = _evenly_within(spans, times)
        contexts = [self.context(moment, None) for moment in moments]
        operator, annotation, frame = (_usual(names) for names in zip(*contexts, strict=True))
        parts = [name[:_LONGEST_NAME] for name in (operator, annotation) if name]
        if frame:
            parts.append(frame if len(frame) <= _LONGEST_NAME else "..." + frame[3 - _LONGEST_NAME :])
        if not parts:
            return Counter(self.innermost(ev.API, moment, None) for moment in moments).most_common(1)[0][0] or None
        return PlacedText.of(" in ".join(dict.fromkeys(parts)), Place.of_frame(frame or annotation or ""))


def _evenly_within(spans: Spans, times: Array | None) -> list[int]:
    marks = (np.arange(_SAMPLES) + 0.5) * spans.total / _SAMPLES
    sums = np.cumsum(spans.ends - spans.starts)
    at = np.searchsorted(sums, marks)
    if times is None:
        moments = spans.ends[at] - (sums[at] - marks)
    else:
        moments = times[np.maximum(np.searchsorted(times, spans.starts[at], "right") - 1, 0)]
    return [int(moment) for moment in moments]


def _usual(names: Sequence[str | None]) -> str | None:
    """Return the name that at least half of the samples have."""
    name, count = Counter(names).most_common(1)[0]
    return name if 2 * count >= len(names) else None
