"""The shared-memory accesses that ptxas merges into one vector access."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from frx.sources.code.ptx.machine import split_address
from frx.sources.code.ptx.program import Instruction, bits_of

_VECTOR_BYTES = (16, 8)


class _Group(NamedTuple):
    """What accesses must have in common to be merged."""

    op: str
    width: int
    base: str
    writes_to_base: int
    barriers_before: int


def width_of(instruction: Instruction) -> int:
    """Return the bytes that each lane moves."""
    elements = next((int(part[1]) for part in instruction.modifiers if part in ("v2", "v4", "v8")), 1)
    return max(elements * bits_of(instruction.kind) // 8, 1)


def shared_vectors(instructions: list[Instruction]) -> dict[Instruction, list[Instruction]]:
    """Return a basic block's runs of accesses to adjacent words, each by the one that comes first in the block."""
    groups: dict[_Group, dict[int, Instruction]] = defaultdict(dict)
    writes: dict[str, int] = defaultdict(int)
    barriers = 0
    for one in instructions:
        if _can_merge(one):
            base, offset = split_address(one.addresses[0])
            groups[_Group(one.op, width_of(one), base, writes[base], barriers)].setdefault(offset, one)
        if one.op in ("bar", "barrier"):
            barriers += 1
        for name in one.writes:
            writes[name] += 1
    position = {one: at for at, one in enumerate(instructions)}
    runs = (run for group, by_offset in groups.items() for run in _take_aligned_runs(by_offset, group.width))
    return {min(run, key=position.__getitem__): run for run in runs}


def _can_merge(one: Instruction) -> bool:
    is_shared_access = one.op in ("ld", "st") and one.space == "shared" and bool(one.addresses)
    return is_shared_access and not one.guard and not one.has_modifier("volatile")


def _take_aligned_runs(by_offset: dict[int, Instruction], width: int) -> Iterator[list[Instruction]]:
    for size in _VECTOR_BYTES:
        for start in sorted(by_offset):
            offsets = range(start, start + size, width)
            if start % size == 0 and len(offsets) > 1 and all(offset in by_offset for offset in offsets):
                yield [by_offset.pop(offset) for offset in offsets]
