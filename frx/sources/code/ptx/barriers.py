"""Which barriers order something: an access before and one after, by two threads, of which one is a write."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from frx.sources.code.ptx.parse import Place
from frx.table.table import Array

READ, WRITE, ATOMIC = "read", "write", "atomic"
_CLASHES = (
    (WRITE, READ),
    (READ, WRITE),
    (WRITE, WRITE),
    (ATOMIC, READ),
    (READ, ATOMIC),
    (ATOMIC, WRITE),
    (WRITE, ATOMIC),
)
_MOST_WORDS = 1_000_000
_BLOCK_SHIFT = 57


@dataclass
class _Phase:
    """The accesses between two barriers, by space and kind. None stands for addresses that are not known."""

    touched: dict[tuple[str, str], list[tuple[Array, Array] | None]] = field(default_factory=lambda: defaultdict(list))
    words: int = 0


class Barriers:
    def __init__(self, block_lanes: int) -> None:
        self._block_lanes = block_lanes
        self._before, self._after = _Phase(), _Phase()
        self._open: Place | None = None
        self._needed: set[Place] = set()

    def access(self, space: str, kind: str, addresses: Array | None, active: Array, width: int) -> None:
        entries = self._after.touched[space, kind]
        if addresses is None or self._after.words > _MOST_WORDS:
            entries[:] = [None]
            return
        lanes = np.flatnonzero(active)
        words = (addresses[lanes] >> 2) + (lanes // self._block_lanes << _BLOCK_SHIFT)
        entries += [(words + at, lanes) for at in range(max(width // 4, 1))]
        self._after.words += len(lanes) * max(width // 4, 1)

    def arrive(self, place: Place | None) -> None:
        """Decide the barrier before this one. If it ordered nothing, what preceded it is still unordered."""
        if self._open and (self._open in self._needed or self._clash()):
            self._needed.add(self._open)
            self._before = self._after
        else:
            self._before.words += self._after.words
            for key, entries in self._after.touched.items():
                self._before.touched[key] = (
                    [None] if self._before.words > _MOST_WORDS else self._before.touched[key] + entries
                )
        self._after, self._open = _Phase(), place

    def needed(self) -> set[Place]:
        """The lines with a barrier that ordered something at least once."""
        self.arrive(None)
        return self._needed

    def _clash(self) -> bool:
        before, after = self._before.touched, self._after.touched
        if after["global", ATOMIC] and (before["global", WRITE] or before["global", ATOMIC]):
            return True  # one thread may be telling other blocks that all of this block's writes are done
        return any(
            _overlap(before[space, first], after[space, second])
            for space in ("shared", "global")
            for first, second in _CLASHES
        )


def _overlap(before: list[tuple[Array, Array] | None], after: list[tuple[Array, Array] | None]) -> bool:
    if not before or not after:
        return False
    if any(entry is None for entry in (*before, *after)):
        return True
    (words, lanes), (later_words, later_lanes) = (
        map(np.concatenate, zip(*side, strict=True)) for side in (before, after)
    )
    order = np.lexsort((lanes, words))
    words, lanes = words[order], lanes[order]
    low, high = np.searchsorted(words, later_words, "left"), np.searchsorted(words, later_words, "right")
    shared = high > low
    return bool(((lanes[low[shared]] != later_lanes[shared]) | (lanes[high[shared] - 1] != later_lanes[shared])).any())
