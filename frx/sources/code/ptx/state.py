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


def constant(number: int) -> Value:
    return Value(np.array([(number + (1 << 63)) % (1 << 64) - (1 << 63)], dtype=np.int64))


def jointly_known(values: Iterable[Value]) -> Array | None:
    masks = [value.known for value in values if value.known is not None]
    return np.asarray(np.logical_and.reduce(np.broadcast_arrays(*masks))) if masks else None


def known_in(value: Value | None) -> Array:
    return np.array([value is not None]) if value is None or value.known is None else value.known


def _settled(data: Array, known: Array) -> Value | None:
    return Value(data) if known.all() else Value(data, known) if known.any() else None


def choose(condition: Value | None, yes: Value | None, no: Value | None) -> Value | None:
    """Per lane. Where the condition is unknown, the result is known only if both sides agree."""
    if not (either := yes or no):
        return None
    first, second = (yes or either).data, (no or either).data
    agree = known_in(yes) & known_in(no) & (first == second)
    if condition is None:
        return _settled(first, agree)
    known = np.where(known_in(condition), np.where(condition.data, known_in(yes), known_in(no)), agree)
    return _settled(np.where(condition.data, first, second), known)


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
        if share.size == 1 and share[0] in (0, 1):
            return self if share[0] else None
        chance = self.chance * share
        return self if np.array_equal(chance, self.chance) else Lanes(chance) if chance.any() else None


@dataclass
class State:
    lanes: Lanes
    registers: dict[str, Value]

    def joined(self, other: State) -> State:
        """Where two paths meet. A lane that came by both keeps only what they agree on."""
        here, there = self.lanes.active, other.lanes.active
        side = Value(here, here != there)
        registers = {}
        for name in self.registers.keys() | other.registers.keys():
            mine, theirs = self.registers.get(name), other.registers.get(name)
            if mine is theirs:
                value = mine
            elif (value := choose(side, mine, theirs)) and value.known is not None:
                value = _settled(value.data, value.known | ~(here | there))
            if value:
                registers[name] = value
        return State(Lanes(self.lanes.chance + other.lanes.chance), registers)
