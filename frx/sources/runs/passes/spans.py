"""Sets of time, as sorted intervals that do not touch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from frx.table.table import Array

_FAR = 1 << 62


@dataclass(frozen=True)
class Spans:
    starts: Array
    ends: Array

    @staticmethod
    def of(starts: Array, ends: Array) -> Spans:
        """The union of any intervals."""
        order = np.flatnonzero(ends > starts)
        order = order[np.argsort(starts[order], kind="stable")]
        starts, reach = starts[order], np.maximum.accumulate(ends[order])
        first = np.ones(len(starts), dtype=bool)
        first[1:] = starts[1:] > reach[:-1]
        return Spans(starts[first], reach[np.roll(first, -1)])

    @staticmethod
    def covering(events: Array) -> Spans:
        return Spans.of(events["start"], events["end"])

    @staticmethod
    def between(start: int, end: int) -> Spans:
        return Spans.of(np.array([start], dtype=np.int64), np.array([end], dtype=np.int64))

    @property
    def total(self) -> int:
        return int((self.ends - self.starts).sum())

    def __or__(self, other: Spans) -> Spans:
        return Spans.of(np.concatenate([self.starts, other.starts]), np.concatenate([self.ends, other.ends]))

    def __invert__(self) -> Spans:
        starts, ends = np.concatenate([[-_FAR], self.ends]), np.concatenate([self.starts, [_FAR]])
        return Spans(starts[ends > starts], ends[ends > starts])

    def __and__(self, other: Spans) -> Spans:
        return ~(~self | ~other)

    def __sub__(self, other: Spans) -> Spans:
        return ~(~self | other)

    def meeting(self, other: Spans) -> Spans:
        """Those of these intervals that overlap the other set."""
        met = other.within(self.starts, self.ends) > 0
        return Spans(self.starts[met], self.ends[met])

    def before(self, times: Array) -> Array:
        """How much of the set lies before each time."""
        sums = np.concatenate([[0], np.cumsum(self.ends - self.starts)])
        at = np.searchsorted(self.ends, times, "right")
        return np.asarray(sums[at] + np.maximum(times - np.append(self.starts, _FAR)[at], 0))

    def within(self, starts: Array, ends: Array) -> Array:
        return np.asarray(self.before(ends) - self.before(starts))


NOTHING = Spans.between(0, 0)
