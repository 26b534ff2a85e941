"""How much work the walk of one kernel may do. It is counted and not timed, so that results repeat."""

from __future__ import annotations

# In evaluated instructions. Past the first, loops are sampled more thinly; past the second, they are left.
HURRY = 6_000
BUDGET = 40_000
# A loop that can be fast-forwarded takes few turns. One that has taken this many, and this much, may never end.
_MANY_TURNS = 16
_LOOP_BUDGET = 5_000
_LANES_THAT_DOUBLE_THE_COST = 8192  # of evaluating an instruction


class Budget:
    def __init__(self, lanes: int) -> None:
        self.evaluated = 0
        self._loop_budget = _LOOP_BUDGET / (1 + lanes / _LANES_THAT_DOUBLE_THE_COST)
        self._met_runaway_loop = False

    @property
    def is_low(self) -> bool:
        return self.evaluated > HURRY

    @property
    def is_spent(self) -> bool:
        return self._met_runaway_loop or self.evaluated > BUDGET

    def check_loop(self, turns: int, evaluated_at_start: int) -> None:
        """Give up the rest of the budget if one run of a loop, with the loops inside it, goes on and on."""
        if turns > _MANY_TURNS and self.evaluated - evaluated_at_start > self._loop_budget:
            self._met_runaway_loop = True
