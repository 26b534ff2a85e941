"""A GPU's time from end to end, for drawing: each moment belongs to one operation, or to one cause of idleness."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from frx.kernel_names import demangled
from frx.sources.runs.passes.spans import Spans
from frx.table.table import Array

BUSY = "busy"
_MOST_NAMES, _NAME_LENGTH = 300, 140


@dataclass(frozen=True)
class Strip:
    causes: tuple[str, ...]  # the first is BUSY
    names: tuple[str, ...]  # of operations
    lengths: Array  # of the pieces, in nanoseconds
    kinds: Array  # an index into causes, or past them into names
    grain: int  # 0, or the length of the stretches within which pieces are summed by cause and not in order
    steps: Array  # the edges, from the start
    by_step: Array  # nanoseconds, by step and cause


def strip_of(
    ops: Array, texts: Sequence[str], window: Spans, idle: Mapping[str, Spans], edges: Array, most: int
) -> Strip:
    """With `most` pieces at most. Either way, each cause keeps its exact total."""
    start, end = int(window.starts[0]), int(window.ends[0])
    spans = {BUSY: Spans.covering(ops) & window} | {cause: own for cause, own in idle.items() if own.total}
    edges = np.clip(edges, start, end)

    def summed(bounds: Array) -> Array:
        return np.stack([own.within(bounds[:-1], bounds[1:]) for own in spans.values()], axis=1)

    # Where streams overlap, an operation gets the time by which it outlasts those before it.
    ends = np.clip(ops["end"], start, end)
    starts = np.maximum(ops["start"], np.append(start, np.maximum.accumulate(ends)[:-1]))
    shown, gaps, names, grain = ends > starts, list(spans.values())[1:], list[str](), 0
    if shown.sum() + sum(len(own.starts) for own in gaps) > most:
        grain = -(-(end - start) // max(most // len(spans), 1))
        sums = summed(np.append(np.arange(start, end, grain), end))
        lengths, kinds = sums[sums > 0], np.nonzero(sums)[1]
    else:
        ids, group = np.unique(ops["name"][shown], return_inverse=True)
        longest = np.argsort(-np.bincount(group, (ends - starts)[shown], len(ids)), kind="stable")[:_MOST_NAMES]
        names, kind_of = [demangled(texts[ids[at]])[:_NAME_LENGTH] for at in longest], np.zeros(len(ids), int)
        kind_of[longest] = len(spans) + np.arange(len(longest))
        order = np.argsort(np.concatenate([starts[shown], *(own.starts for own in gaps)]), kind="stable")
        lengths = np.concatenate([(ends - starts)[shown], *(own.ends - own.starts for own in gaps)])[order]
        kinds = np.concatenate([kind_of[group], *(np.full(len(own.starts), at) for at, own in enumerate(gaps, 1))])[
            order
        ]
    return Strip(tuple(spans), tuple(names), lengths, kinds.astype(np.uint16), grain, edges - start, summed(edges))
