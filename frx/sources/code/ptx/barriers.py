"""Which barriers order something: an access before and one after, by two threads, of which one is a write."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from frx.sources.code.ptx.program import FileLine
from frx.table.table import Array

READ = "read"
WRITE = "write"
ATOMIC = "atomic"
SPACES = ("shared", "global")
_KINDS = (READ, WRITE, ATOMIC)
# Two reads may come in any order, and so may two atomics.
_HAZARDS = [pair for pair in product(_KINDS, _KINDS) if pair not in ((READ, READ), (ATOMIC, ATOMIC))]
_MOST_WORDS = 1_000_000
_BLOCK_SHIFT = 57  # a word's number holds its block, since a barrier orders nothing between blocks
_SEVERAL_LANES = -1


class _Touches(NamedTuple):
    words: Array
    lanes: Array  # which touched each word


def _concatenated(parts: list[_Touches]) -> _Touches:
    return _Touches(np.concatenate([part.words for part in parts]), np.concatenate([part.lanes for part in parts]))


def _indexed(parts: list[_Touches]) -> _Touches:
    """Return the touches in the order of their words, with each word once."""
    touches = _concatenated(parts)
    order = np.argsort(touches.words, kind="stable")
    words = touches.words[order]
    starts = np.flatnonzero(np.concatenate(([True], words[1:] != words[:-1])))
    lowest = np.minimum.reduceat(touches.lanes[order], starts)
    highest = np.maximum.reduceat(touches.lanes[order], starts)
    return _Touches(words[starts], np.where(lowest == highest, lowest, _SEVERAL_LANES))


@dataclass
class _Footprint:
    """The words that accesses of one kind touched in one space."""

    is_unknown: bool = False  # some access may have touched any word
    recent: list[_Touches] = field(default_factory=list)
    _indexes: list[_Touches] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.is_unknown or self.recent or self._indexes)

    def forget_addresses(self) -> None:
        self.is_unknown = True
        self.recent = []
        self._indexes = []

    def meets(self, later: _Footprint) -> bool:
        """Return whether a lane of `later` touches a word that another lane touched here."""
        if self.is_empty or later.is_empty:
            return False
        if self.is_unknown or later.is_unknown:
            return True
        self._index_recent()
        touches = _concatenated(later.recent)
        for index in self._indexes:
            at = np.minimum(np.searchsorted(index.words, touches.words), len(index.words) - 1)
            if ((index.words[at] == touches.words) & (index.lanes[at] != touches.lanes)).any():
                return True
        return False

    def _index_recent(self) -> None:
        # An idle barrier in a loop adds to the footprint on every turn, and sorting all of it each time would be
        # quadratic. So only indexes of a like size are merged.
        if not self.recent:
            return
        index = _indexed(self.recent)
        while self._indexes and len(self._indexes[-1].words) <= 2 * len(index.words):
            index = _indexed([self._indexes.pop(), index])
        self._indexes.append(index)
        self.recent = []


@dataclass
class _Phase:
    """The accesses between two barriers."""

    footprints: dict[tuple[str, str], _Footprint] = field(default_factory=lambda: defaultdict(_Footprint))
    words: int = 0

    def has(self, space: str, kind: str) -> bool:
        return not self.footprints[space, kind].is_empty

    def extend(self, later: _Phase) -> None:
        self.words += later.words
        for key, footprint in later.footprints.items():
            if footprint.is_unknown or self.words > _MOST_WORDS:
                self.footprints[key].forget_addresses()
            else:
                self.footprints[key].recent += footprint.recent


class Barriers:
    def __init__(self, block_lanes: int) -> None:
        self._block_lanes = block_lanes
        self._latest: FileLine | None = None  # the barrier between the two phases
        self._before = _Phase()
        self._after = _Phase()
        self._needed: set[FileLine] = set()

    def access(self, space: str, kind: str, addresses: Array | None, active: Array, width: int) -> None:
        footprint = self._after.footprints[space, kind]
        if addresses is None or self._after.words > _MOST_WORDS:
            footprint.forget_addresses()
            return
        lanes = np.flatnonzero(active)
        words = (addresses[lanes] >> 2) + (lanes // self._block_lanes << _BLOCK_SHIFT)
        for offset in range(max(width // 4, 1)):
            footprint.recent.append(_Touches(words + offset, lanes))
            self._after.words += len(lanes)

    def write_anywhere(self, space: str) -> None:
        self._after.footprints[space, WRITE].forget_addresses()

    def arrive(self, place: FileLine | None) -> None:
        """Decide the barrier before this one. If it ordered nothing, what preceded it is still unordered."""
        if self._latest and (self._latest in self._needed or self._has_hazard()):
            self._needed.add(self._latest)
            self._before = self._after
        else:
            self._before.extend(self._after)
        self._after = _Phase()
        self._latest = place

    def needed(self) -> set[FileLine]:
        """Return the lines with a barrier that ordered something at least once."""
        self.arrive(None)
        return self._needed

    def _has_hazard(self) -> bool:
        before = self._before
        after = self._after
        if after.has("global", ATOMIC) and (before.has("global", WRITE) or before.has("global", ATOMIC)):
            return True  # one thread may be telling other blocks that all of this block's writes are done
        return any(
            before.footprints[space, first].meets(after.footprints[space, second])
            for space in SPACES
            for first, second in _HAZARDS
        )
