"""Jump over most turns of a long loop whose counters advance evenly. The next turn then stands for them."""

from __future__ import annotations

import numpy as np

from frx.sources.code.ptx.state import WARP, State, Value, known_in
from frx.table.table import Array

_SHORTEST_JUMP = 4
_ENDLESS = 1 << 40


class FastForward:
    """For one run of one loop."""

    def __init__(self) -> None:
        self._history: list[tuple[dict[str, Value], dict[int, Array]]] = []
        self._steps: dict[str, Array] = {}
        self._slopes: dict[int, Array] = {}
        self._jumps = 0

    def after_turn(self, state: State, gaps: dict[int, Array], hurry: bool) -> Array | None:
        """Advance `state`, and return how many turns each warp passed over.

        `gaps` holds, for each comparison that can end the loop, its left side less its right side in this turn.
        """
        active = state.lanes.active
        if not self._slopes:
            self._history = [*self._history[-2:], (dict(state.registers), gaps)]
            if len(self._history) < (2 if hurry else 3):
                return None
            self._learn(active)
        left = np.full(len(active), _ENDLESS)
        for key, slope in self._slopes.items():
            if key in gaps:
                closing = active & (np.sign(gaps[key]) * np.sign(slope) < 0)
                turns = np.abs(gaps[key]) // np.maximum(np.abs(slope), 1)
                left = np.minimum(left, np.where(closing, turns, np.where(active & (gaps[key] == 0), 0, _ENDLESS)))
        # A warp's lanes jump together, so that their addresses keep their pattern. The last turn is always walked.
        turns = left.reshape(-1, WARP).min(axis=1)
        skipped = np.where(turns < _ENDLESS, np.maximum(turns - 2, 0), 0)
        if skipped.max() < (1 if hurry else _SHORTEST_JUMP):
            return None
        if not self._jumps and not hurry:
            skipped //= 2  # so that a turn from the middle is seen too
        self._jumps += 1
        per_lane = skipped[:1] if (skipped == skipped[0]).all() else np.repeat(skipped, WARP)
        for name, step in self._steps.items():
            if value := state.registers.get(name):
                state.registers[name] = Value(value.data + step * per_lane, value.known)
        return skipped

    def _learn(self, active: Array) -> None:
        for key in self._history[-1][1]:
            series = [gaps[key] for _, gaps in self._history if key in gaps]
            if len(series) == len(self._history) and (slope := _even_step(series, active)) is not None:
                self._slopes[key] = slope
        self._steps = {}
        for name in self._history[-1][0]:
            values = [registers[name] for registers, _ in self._history if name in registers]
            if len(values) == len(self._history) and values[0] is not values[-1]:
                step = _even_step([value.data for value in values], active & known_in(values[-1]))
                self._steps |= {} if step is None else {name: step}


def _even_step(series: list[Array], active: Array) -> Array | None:
    step = series[-1] - series[-2]
    uneven = (active & (series[1] - series[0] != step)).any()
    return None if uneven or not (active & (step != 0)).any() else np.asarray(step)
