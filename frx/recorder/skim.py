"""A stretch of steps of which only the time and the waits are recorded, to keep a long job's cost low."""

from __future__ import annotations

from .clock import Clock
from .tally import Tally


class Skim:
    def __init__(self, detailed: Tally, length: int) -> None:
        self._detailed, self._length = detailed, length
        self.count = 0

    def count_step(self, clock: Clock) -> bool:
        """Whether the stretch is complete."""
        tally = clock.settle()
        self._so_far = (tally.duration, tally.phases.copy(), tally.waits.copy())
        self.count += 1
        return self.count == self._length

    def finished(self, tally: Tally, following: Tally, work: frozenset[str]) -> Tally:
        """What `tally` holds of a step that is still under way moves to `following`."""
        duration, phases, waits = self._so_far
        following.duration = tally.duration - duration
        following.phases = {key: rest for key, now in tally.phases.items() if (rest := now - phases.get(key, 0))}
        following.waits = {key: rest for key, now in tally.waits.items() if (rest := now - waits.get(key, 0))}
        tally.kind, tally.count = self._detailed.kind, self.count
        tally.duration, tally.phases, tally.waits = duration, phases, waits
        tally.fill_from(self._detailed, work)
        return tally
