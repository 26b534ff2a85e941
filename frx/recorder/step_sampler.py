"""Keep a long job's cost low: follow one step in full, and record only the time and the waits of the next ones.

A step leaves the CPU's caches cold, so each call here costs microseconds. The steps only read the clock, and the sums
are made once, at the end of the stretch.
"""

from __future__ import annotations

from time import perf_counter
from typing import Any

from .tally import Tally


class StepSampler:
    """A stretch of `length` steps, whose other figures are taken from the `detailed` step before them."""

    def __init__(self, detailed: Tally, length: int) -> None:
        self._detailed = detailed
        self.length = length
        self.step_ends: list[float] = []
        self.fetches: list[tuple[Any, float, float]] = []  # those that bypassed the clock: wait, start and end
        # What the clock held of the steps that have ended.
        self._whole_steps = 0
        self._phases: dict[str, float] = {}
        self._waits: dict[Any, float] = {}

    def note_whole_steps(self, tally: Tally) -> None:
        """Keep apart what the clock holds of the steps that have ended. Call it before the clock is used."""
        if self._whole_steps != len(self.step_ends):
            self._whole_steps = len(self.step_ends)
            self._phases = tally.phases.copy()
            self._waits = tally.waits.copy()

    def finished(self, tally: Tally, following: Tally, work: frozenset[str]) -> Tally:
        """Return the tally of the whole steps. What it holds of one that is still under way moves to `following`."""
        self.note_whole_steps(tally)
        phases = self._phases
        waits = self._waits
        following.duration = min(perf_counter() - self.step_ends[-1], tally.duration)
        following.phases = {key: rest for key, now in tally.phases.items() if (rest := now - phases.get(key, 0))}
        following.waits = {key: rest for key, now in tally.waits.items() if (rest := now - waits.get(key, 0))}
        tally.kind = self._detailed.kind
        tally.count = self._whole_steps
        tally.duration -= following.duration
        tally.phases = phases
        tally.waits = waits
        for wait, start, end in self.fetches:
            owner = tally if start < self.step_ends[-1] else following
            owner.phases["input"] = owner.phases.get("input", 0.0) + end - start
            owner.waits[wait] = owner.waits.get(wait, 0.0) + end - start
        tally.fill_from(self._detailed, work)
        return tally
