"""Which lanes are at a point of the program, and what they are known to hold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from frx.table.table import Array

WARP = 32


class Value(NamedTuple):
    """One element if all lanes agree, else one per lane. A register that no lane knows has no Value."""

    data: Array
    known: Array | None = None  # None: in every lane


Registers = dict[str, Value]


def constant(number: int) -> Value:
    return Value(np.array([(number + (1 << 63)) % (1 << 64) - (1 << 63)], dtype=np.int64))


def jointly_known(values: Iterable[Value]) -> Array | None:
    masks = [value.known for value in values if value.known is not None]
    return np.asarray(np.logical_and.reduce(np.broadcast_arrays(*masks))) if masks else None


def known_in(value: Value | None) -> Array:
    """Return which lanes know a value."""
    if value is None:
        return np.array([False])
    return np.array([True]) if value.known is None else value.known


def _value_where(known: Array, data: Array) -> Value | None:
    if known.all():
        return Value(data)
    return Value(data, known) if known.any() else None


def choose(condition: Value | None, yes: Value | None, no: Value | None) -> Value | None:
    """Choose lane by lane. Where the condition is unknown, the result is known only if both sides agree."""
    either = yes or no
    if not either:
        return None
    if_yes, if_no = (yes or either).data, (no or either).data
    agree = known_in(yes) & known_in(no) & (if_yes == if_no)
    if condition is None:
        return _value_where(agree, if_yes)
    chosen_is_known = np.where(condition.data, known_in(yes), known_in(no))
    known = np.where(known_in(condition), chosen_is_known, agree)
    return _value_where(known, np.where(condition.data, if_yes, if_no))


@dataclass(frozen=True)
class Lanes:
    """The chance that each lane is here. It is 0 or 1, unless a branch on loaded data sent lanes both ways."""

    chance: Array

    @cached_property
    def active(self) -> Array:
        return np.asarray(self.chance > 0)

    @cached_property
    def per_warp(self) -> Array:
        return np.asarray(self.active.reshape(-1, WARP).sum(axis=1))

    @cached_property
    def warp_chance(self) -> Array:
        return np.asarray(self.chance.reshape(-1, WARP).max(axis=1))

    @cached_property
    def certain(self) -> bool:
        return bool((self.chance == self.active).all())

    def part(self, share: Array) -> Lanes | None:
        """Return that share of each lane, or None if no lane is left."""
        if share.size == 1 and share[0] in (0, 1):
            return self if share[0] else None
        chance = self.chance * share
        if np.array_equal(chance, self.chance):
            return self
        return Lanes(chance) if chance.any() else None


@dataclass
class State:
    lanes: Lanes
    registers: Registers

    def joined(self, other: State) -> State:
        """Return the state where two paths meet. A lane that came by both keeps only what they agree on."""
        here = self.lanes.active
        there = other.lanes.active
        came_from_here = Value(here, known=here != there)
        registers = {}
        for name in self.registers.keys() | other.registers.keys():
            value = self.registers.get(name)
            theirs = other.registers.get(name)
            if value is not theirs:
                value = choose(came_from_here, value, theirs)
                if value and value.known is not None:  # what an absent lane holds does not matter
                    value = _value_where(value.known | ~(here | there), value.data)
            if value:
                registers[name] = value
        return State(Lanes(self.lanes.chance + other.lanes.chance), registers)
