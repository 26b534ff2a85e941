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
        """Return the union of any intervals."""
        order = np.flatnonzero(ends > starts)
        order = order[np.argsort(starts[order], kind="stable")]
        starts = starts[order]
        latest_ends = np.maximum.accumulate(ends[order])
        opens = np.ones(len(starts), dtype=bool)
        opens[1:] = starts[1:] > latest_ends[:-1]
        closes = np.roll(opens, -1)
        return Spans(starts[opens], latest_ends[closes])

    @staticmethod
    def covering(events: Array) -> Spans:
        return Spans.of(events["start"], events["end"])

    @staticmethod
    def between(start: int, end: int) -> Spans:
        return Spans.of(np.array([start], dtype=np.int64), np.array([end], dtype=np.int64))

    @property
    def lengths(self) -> Array:
        return np.asarray(self.ends - self.starts)

    @property
    def total(self) -> int:
        return int(self.lengths.sum())

    def __or__(self, other: Spans) -> Spans:
        return Spans.of(np.concatenate([self.starts, other.starts]), np.concatenate([self.ends, other.ends]))

    def __invert__(self) -> Spans:
        starts = np.concatenate([[-_FAR], self.ends])
        ends = np.concatenate([self.starts, [_FAR]])
        return Spans(starts[ends > starts], ends[ends > starts])

    def __and__(self, other: Spans) -> Spans:
        return ~(~self | ~other)

    def __sub__(self, other: Spans) -> Spans:
        return ~(~self | other)

    def select(self, is_kept: Array) -> Spans:
        return Spans(self.starts[is_kept], self.ends[is_kept])

    def meeting(self, other: Spans) -> Spans:
        """Return those of these intervals that overlap the other set."""
        return self.select(other.within(self.starts, self.ends) > 0)

    def before(self, times: Array) -> Array:
        """Return how much of the set lies before each time."""
        sums = np.concatenate([[0], np.cumsum(self.lengths)])
        at = np.searchsorted(self.ends, times, "right")
        return np.asarray(sums[at] + np.maximum(times - np.append(self.starts, _FAR)[at], 0))

    def within(self, starts: Array, ends: Array) -> Array:
        """Return how much of the set lies in each interval."""
        return np.asarray(self.before(ends) - self.before(starts))


NOTHING = Spans.between(0, 0)
