"""Count what the walked memory instructions cost, line by line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from frx.sources.code.ptx.barriers import ATOMIC, READ, SPACES, WRITE, Barriers
from frx.sources.code.ptx.machine import WINDOW_BITS, WINDOWS, Machine
from frx.sources.code.ptx.patterns import global_cost, shared_cost
from frx.sources.code.ptx.program import FileLine, Instruction
from frx.sources.code.ptx.state import WARP, Lanes, Registers, Value
from frx.sources.code.ptx.vectors import width_of
from frx.table.table import Array

Tally = dict[FileLine, dict[str, float]]
_Cost = TypeVar("_Cost")

_KINDS = {"ld": READ, "ldu": READ, "ldmatrix": READ, "st": WRITE, "stmatrix": WRITE, "atom": ATOMIC, "red": ATOMIC}
_HARMLESS = ("prefetch", "prefetchu", "tex", "tld4", "txq", "suq", "discard", "applypriority")
_SPACE_OF_WINDOW = {window: space for space, window in WINDOWS.items()}
_MOST_RECORDED = 1_500_000
_CACHE_LINE = 128
_NO_ADDRESS = -(1 << 61)


@dataclass(frozen=True)
class _Access:
    place: FileLine
    space: str | None  # None for a generic address
    kind: str
    address: Value | None
    lanes: Lanes
    width: int
    volatile: bool = False


class Memory:
    """`weights` say, for each sampled warp, how many executions in the whole grid this one stands for."""

    def __init__(self, machine: Machine, tally: Tally, barriers: Barriers | None, library_uses_local: bool) -> None:
        self._machine = machine
        self._tally = tally
        self._barriers = barriers
        self._library_uses_local = library_uses_local
        self._costs: dict[tuple[object, int, int], Any] = {}
        self._spans: dict[int, tuple[int, int]] = {}  # by buffer
        self._loaded: dict[int, list[Array]] = defaultdict(list)  # by sampled block
        self._recorded = 0

    def touch(self, instruction: Instruction, registers: Registers, lanes: Lanes, weights: Array) -> None:
        op = instruction.op
        addresses = [self._machine.address(operand, registers) for operand in instruction.addresses]
        if _is_async_copy(instruction):
            size = self._machine.read(instruction.operands[2], registers)
            width = min(max(int(size.data[0]), 4), 16) if size else 16
            destination, source = addresses
            self._count(_Access(instruction.place, "shared", WRITE, destination, lanes, width), weights)
            self._count(_Access(instruction.place, "global", READ, source, lanes, width), weights)
            self.write_anywhere(("shared",))  # the copy lands some time later
        elif op in ("ldmatrix", "stmatrix"):  # eight lanes give the 16-byte rows of each matrix
            matrices = next((int(part[1]) for part in instruction.modifiers if part in ("x1", "x2", "x4")), 4)
            if rows := lanes.part(self._machine.fixed["%laneid"].data < 8 * matrices):
                self._count(_Access(instruction.place, "shared", _KINDS[op], addresses[0], rows, 16), weights)
        elif op in _KINDS:
            self.load_or_store(instruction, addresses[0], width_of(instruction), lanes, weights)
        elif op not in _HARMLESS:
            self.write_anywhere()
            if op != "mbarrier":
                space = instruction.space if op == "wmma" else None
                self.count_undecided(instruction.place, space, float(weights @ lanes.warp_chance))

    def load_or_store(self, one: Instruction, address: Value | None, width: int, lanes: Lanes, weights: Array) -> None:
        volatile = one.has_modifier("volatile", "acquire", "relaxed")
        self._count(_Access(one.place, one.space, _KINDS[one.op], address, lanes, width, volatile), weights)

    def write_anywhere(self, spaces: tuple[str, ...] = SPACES) -> None:
        """Note an access that is not modelled, which any barrier near it may be there for."""
        if self._barriers:
            for space in spaces:
                self._barriers.write_anywhere(space)

    def count_undecided(self, place: FileLine, space: str | None, requests: float) -> None:
        for name in _possible_spaces(space):
            self._tally[place][f"undecided_{name}"] += requests

    def load_span(self) -> float | None:
        """Return the bytes between the lowest and the highest address loaded, summed over the buffers."""
        return float(sum(high - low for low, high in self._spans.values())) or None

    def block_reloads(self) -> float | None:
        """Return how many of its warps' loads a block spends on each address, over the turns that were walked."""
        loads = max((np.concatenate(parts) for parts in self._loaded.values()), key=len, default=np.empty(0))
        return len(loads) / len(np.unique(loads)) if len(loads) else None

    def _count(self, access: _Access, weights: Array) -> None:
        lanes = access.lanes
        line = self._tally[access.place]
        weights = weights * lanes.warp_chance
        requests = float(weights.sum())
        addresses, space = _resolved(access)
        if space == "local":
            # The argument reduction of sin and cos has a local array, on a path that only huge arguments take.
            if lanes.certain or not self._library_uses_local:
                line["local_loads" if access.kind == READ else "local_stores"] += requests
            return
        if space not in (*SPACES, None):
            return
        line["access_width"] = max(line["access_width"], access.width)
        if self._barriers:
            for name in _possible_spaces(space):
                self._barriers.access(name, access.kind, addresses, lanes.active, access.width)
        if access.kind == ATOMIC:
            line["atomics"] += requests
        if space != "shared":
            moved = access.width * float(weights @ lanes.per_warp)
            line["load_bytes" if access.kind == READ else "store_bytes"] += moved
        if addresses is None:
            self.count_undecided(access.place, space, requests)
            return
        if access.kind == ATOMIC and lanes.certain:
            line["decided_atomics"] += requests
            line["atomic_lanes"] += float(weights @ lanes.per_warp)
            line["atomic_addresses"] += float(weights @ self._cost(global_cost, addresses, access).distinct)
        if space == "shared":
            cost = self._cost(shared_cost, addresses, access)
            line["wavefronts"] += float(weights @ cost.wavefronts)
            line["wavefronts_ideal"] += float(weights @ cost.ideal)
        else:
            self._count_sectors(access, addresses, weights)

    def _count_sectors(self, access: _Access, addresses: Array, weights: Array) -> None:
        line = self._tally[access.place]
        cost = self._cost(global_cost, addresses, access)
        line["requests"] += float(weights.sum())
        line["sectors"] += float(weights @ cost.sectors)
        line["sectors_ideal"] += float(weights @ cost.ideal)
        line["sectors_misaligned"] += float(weights @ cost.misaligned)
        if access.kind == READ and not access.volatile:  # polling is no lack of reuse
            line["warp_load_bytes"] += access.width * float(weights @ cost.distinct)
            self._widen_span(addresses[access.lanes.active], access.width)
            self._record_load(addresses, access.lanes)

    def _cost(self, model: Callable[[Array, Array, int], _Cost], addresses: Array, access: _Access) -> _Cost:
        """Return the cost by `model`, from a cache.

        A loop repeats one pattern at many bases, and the cost depends only on the base's low bits.
        """
        active = access.lanes.active
        base = int(addresses[active.argmax()]) // _CACHE_LINE * _CACHE_LINE
        pattern = np.where(active, addresses - base, _NO_ADDRESS)
        key = (model, access.width, hash(pattern.tobytes()))
        if key not in self._costs:
            self._costs[key] = model(pattern, active, access.width)
        cost: _Cost = self._costs[key]
        return cost

    def _widen_span(self, addresses: Array, width: int) -> None:
        low, high = int(addresses.min()), int(addresses.max()) + width
        old_low, old_high = self._spans.get(_window(low), (low, high))
        self._spans[_window(low)] = (min(low, old_low), max(high, old_high))

    def _record_load(self, addresses: Array, lanes: Lanes) -> None:
        """Keep each warp's distinct addresses, in the active block that stands for the most blocks."""
        if self._recorded >= _MOST_RECORDED:
            return
        size = self._machine.block_lanes
        block = int(np.argmax(self._machine.warp_weights * (lanes.per_warp > 0))) * WARP // size
        in_block = np.where(lanes.active, addresses, -1)[block * size : (block + 1) * size]
        warps = np.sort(in_block.reshape(-1, WARP), axis=1)
        self._loaded[block].append(warps[(warps >= 0) & (np.diff(warps, axis=1, prepend=-1) != 0)])
        self._recorded += size


def _is_async_copy(one: Instruction) -> bool:
    return one.op == "cp" and one.has_modifier("ca", "cg") and len(one.addresses) == 2 and len(one.operands) > 2


def _possible_spaces(space: str | None) -> tuple[str, ...]:
    return ("global", "shared") if space is None else (space,)


def _resolved(access: _Access) -> tuple[Array | None, str | None]:
    """Return the addresses, if every active lane's is known, and the space that they lie in."""
    address = access.address
    active = access.lanes.active
    if not address or (address.known is not None and (active & ~address.known).any()):
        return None, access.space
    addresses = np.broadcast_to(address.data, len(active))
    if access.space:
        return addresses, access.space
    window = _window(int(addresses[active.argmax()]))
    if window in _SPACE_OF_WINDOW:
        return addresses - (window << WINDOW_BITS), _SPACE_OF_WINDOW[window]
    return addresses, "global"


def _window(address: int) -> int:
    """Return the window whose start is nearest, since an index may be negative."""
    return (address + (1 << (WINDOW_BITS - 1))) >> WINDOW_BITS
