"""A stretch of steps of which only the time and the waits are recorded, to keep a long job's cost low.

A step leaves the CPU's caches cold, so each call here costs microseconds. The steps only read the clock, and the sums
are made once, at the end of the stretch.
"""

from __future__ import annotations

from time import perf_counter
from typing import Any

from .tally import Tally


class Skim:
    def __init__(self, detailed: Tally, length: int) -> None:
        self._detailed = detailed
        self.length = length
        self.step_ends: list[float] = []
        self.fetches: list[tuple[Any, float, float]] = []  # those that bypassed the clock: wait, start and end
        self._noted: tuple[int, dict[str, float], dict[Any, float]] = (0, {}, {})

    def note_whole_steps(self, tally: Tally) -> None:
        """Call this before the clock is used, to keep apart what it holds of the steps that have ended."""
        if self._noted[0] != len(self.step_ends):
            self._noted = (len(self.step_ends), tally.phases.copy(), tally.waits.copy())

    def finished(self, tally: Tally, following: Tally, work: frozenset[str]) -> Tally:
        """Return the tally of the whole steps. What it holds of one that is still under way moves to `following`."""
        self.note_whole_steps(tally)
        count, phases, waits = self._noted
        following.duration = min(perf_counter() - self.step_ends[-1], tally.duration)
        following.phases = {key: rest for key, now in tally.phases.items() if (rest := now - phases.get(key, 0))}
        following.waits = {key: rest for key, now in tally.waits.items() if (rest := now - waits.get(key, 0))}
        tally.kind = self._detailed.kind
        tally.count = count
        tally.duration -= following.duration
        tally.phases = phases
        tally.waits = waits
        for wait, start, end in self.fetches:
            owner = tally if start < self.step_ends[-1] else following
            owner.phases["input"] = owner.phases.get("input", 0.0) + end - start
            owner.waits[wait] = owner.waits.get(wait, 0.0) + end - start
        tally.fill_from(self._detailed, work)
        return tally
