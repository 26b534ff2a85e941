"""Count what the walked memory instructions cost, line by line."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from frx.sources.code.ptx.barriers import ATOMIC, READ, WRITE, Barriers
from frx.sources.code.ptx.machine import WINDOW_BITS, WINDOWS, Machine, Registers, split_address
from frx.sources.code.ptx.parse import Instruction, Place, bits_of
from frx.sources.code.ptx.patterns import global_cost, shared_cost
from frx.sources.code.ptx.state import WARP, Lanes, Value
from frx.table.table import Array

Tally = dict[Place, dict[str, float]]

_KINDS = {"ld": READ, "ldu": READ, "ldmatrix": READ, "st": WRITE, "stmatrix": WRITE, "atom": ATOMIC, "red": ATOMIC}
_HARMLESS = ("prefetch", "prefetchu", "tex", "tld4", "txq", "suq", "discard", "applypriority")
_SPACE_OF_WINDOW = {window: space for space, window in WINDOWS.items()}
_MOST_RECORDED = 1_500_000


@dataclass(frozen=True)
class Access:
    place: Place
    space: str | None
    kind: str
    address: Value | None
    lanes: Lanes
    width: int
    volatile: bool = False


def width_of(instruction: Instruction) -> int:
    vector = next((int(part[1]) for part in instruction.modifiers if part in ("v2", "v4", "v8")), 1)
    return max(vector * bits_of(instruction.kind) // 8, 1)


def shared_runs(instructions: list[Instruction]) -> dict[Instruction, list[Instruction]]:
    """Shared accesses of one basic block to adjacent words, by the first of them. ptxas makes one vector of each."""
    groups: dict[tuple[Any, ...], dict[int, Instruction]] = defaultdict(dict)
    versions: dict[str, int] = defaultdict(int)
    for one in instructions:
        if (
            one.op in ("ld", "st")
            and one.space == "shared"
            and one.addresses
            and not one.guard
            and "volatile" not in one.modifiers
        ):
            base, offset = split_address(one.addresses[0])
            groups[one.op, base, versions[base], versions["bar"], width_of(one)].setdefault(offset, one)
        for name in ("bar",) if one.op in ("bar", "barrier") else one.writes:
            versions[name] += 1
    position = {one: at for at, one in enumerate(instructions)}
    runs = {}
    for (*_, width), by_offset in groups.items():
        for size in (16, 8):
            for start in sorted(by_offset):
                offsets = range(start, start + size, width)
                if start % size == 0 and len(offsets) > 1 and all(offset in by_offset for offset in offsets):
                    run = [by_offset.pop(offset) for offset in offsets]
                    runs[min(run, key=position.__getitem__)] = run
    return runs


class Memory:
    def __init__(self, machine: Machine, tally: Tally, barriers: Barriers | None, library_uses_local: bool) -> None:
        self._machine, self._tally, self._barriers = machine, tally, barriers
        self._library_uses_local = library_uses_local
        self._costs: dict[tuple[str, int, int], Any] = {}
        self._spans: dict[int, tuple[int, int]] = {}
        self._loaded: dict[int, list[Array]] = defaultdict(list)
        self._recorded = 0

    def touch(
        self,
        instruction: Instruction,
        registers: Registers,
        lanes: Lanes,
        weights: Array,
        width: int | None = None,
        at: Instruction | None = None,
    ) -> None:
        """`width` and `at` give the size and the lowest member of a run that is one vector access."""
        op, place = instruction.op, instruction.place
        addresses = [self._machine.address(operand, registers) for operand in (at or instruction).addresses]
        if (
            op == "cp"
            and {"ca", "cg"} & {*instruction.modifiers}
            and len(addresses) == 2
            and len(instruction.operands) > 2
        ):
            size = self._machine.read(instruction.operands[2], registers)
            width = min(max(int(size.data[0]), 4), 16) if size else 16
            self._count(Access(place, "shared", WRITE, addresses[0], lanes, width), weights)
            self._count(Access(place, "global", READ, addresses[1], lanes, width), weights)
            self.opaque(("shared",))  # the copy lands some time later
        elif op in ("ldmatrix", "stmatrix"):  # eight lanes give the 16-byte rows of each matrix
            matrices = next((int(part[1]) for part in instruction.modifiers if part in ("x1", "x2", "x4")), 4)
            if rows := lanes.part(self._machine.fixed["%laneid"].data < 8 * matrices):
                self._count(Access(place, "shared", _KINDS[op], addresses[0], rows, 16), weights)
        elif op in _KINDS:
            self._count(
                Access(
                    place,
                    instruction.space,
                    _KINDS[op],
                    addresses[0],
                    lanes,
                    width or width_of(instruction),
                    bool({"volatile", "acquire", "relaxed"} & {*instruction.modifiers}),
                ),
                weights,
            )
        elif op not in _HARMLESS:
            self.opaque()
            if op != "mbarrier":
                self.undecided(place, instruction.space if op == "wmma" else None, float(weights @ lanes.warp_chance))

    def opaque(self, spaces: tuple[str, ...] = ("shared", "global")) -> None:
        """Something may read or write anywhere."""
        for space in spaces if self._barriers else ():
            if self._barriers:
                self._barriers.access(space, WRITE, None, np.empty(0), 0)

    def undecided(self, place: Place, space: str | None, requests: float) -> None:
        for name in ("global", "shared") if space is None else (space,):
            self._tally[place][f"undecided_{name}"] += requests

    def _count(self, access: Access, weights: Array) -> None:
        lanes, line = access.lanes, self._tally[access.place]
        weights = weights * lanes.warp_chance
        addresses, space = self._resolved(access)
        if space == "local":
            # The argument reduction of sin and cos has a local array, on a path that only huge arguments take.
            if lanes.certain or not self._library_uses_local:
                line["local_loads" if access.kind == READ else "local_stores"] += float(weights.sum())
            return
        if space not in ("global", "shared", None):
            return
        line["access_width"] = max(line["access_width"], access.width)
        if self._barriers:
            for name in ("global", "shared") if space is None else (space,):
                self._barriers.access(name, access.kind, addresses, lanes.active, access.width)
        if access.kind == ATOMIC:
            line["atomics"] += float(weights.sum())
        if space != "shared":
            line["load_bytes" if access.kind == READ else "store_bytes"] += access.width * float(
                weights @ lanes.per_warp
            )
        if addresses is None:
            self.undecided(access.place, space, float(weights.sum()))
            return
        if access.kind == ATOMIC and lanes.certain:
            line["decided_atomics"] += float(weights.sum())
            line["atomic_lanes"] += float(weights @ lanes.per_warp)
            line["atomic_addresses"] += float(weights @ self._cost("global", addresses, access).distinct)
        if space == "shared":
            wavefronts, ideal = self._cost(space, addresses, access)
            line["wavefronts"] += float(weights @ wavefronts)
            line["wavefronts_ideal"] += float(weights @ ideal)
            return
        cost = self._cost("global", addresses, access)
        line["requests"] += float(weights.sum())
        for name, per_warp in (
            ("sectors", cost.sectors),
            ("sectors_ideal", cost.ideal),
            ("sectors_misaligned", cost.misaligned),
        ):
            line[name] += float(weights @ per_warp)
        if access.kind == READ and not access.volatile:  # polling is no lack of reuse
            line["warp_load_bytes"] += access.width * float(weights @ cost.distinct)
            self._remember(addresses, access)

    def _resolved(self, access: Access) -> tuple[Array | None, str | None]:
        """The addresses, if every active lane's is known, and the space that a generic one lies in."""
        address, active = access.address, access.lanes.active
        if not address or (address.known is not None and (active & ~address.known).any()):
            return None, access.space
        addresses = np.broadcast_to(address.data, len(active))
        if access.space:
            return addresses, access.space
        window = _window(int(addresses[active.argmax()]))
        space = _SPACE_OF_WINDOW.get(window, "global")
        return (addresses if space == "global" else addresses - (window << WINDOW_BITS)), space

    def _cost(self, space: str, addresses: Array, access: Access) -> Any:
        """A loop repeats one pattern at many bases, and the cost depends only on the base's low bits."""
        active = access.lanes.active
        pattern = np.where(active, addresses - (int(addresses[active.argmax()]) & ~127), -(1 << 61))
        key = (space, access.width, hash(pattern.tobytes()))
        if key not in self._costs:
            self._costs[key] = (shared_cost if space == "shared" else global_cost)(pattern, active, access.width)
        return self._costs[key]

    def _remember(self, addresses: Array, access: Access) -> None:
        active = access.lanes.active
        used = addresses[active]
        low, high = int(used.min()), int(used.max()) + access.width
        old = self._spans.get(_window(low), (low, high))
        self._spans[_window(low)] = (min(low, old[0]), max(high, old[1]))
        if self._recorded < _MOST_RECORDED:
            size = self._machine.block_lanes
            block = int(np.argmax(self._machine.warp_weights * (access.lanes.per_warp > 0))) * WARP // size
            rows = np.sort(np.where(active, addresses, -1)[block * size : (block + 1) * size].reshape(-1, WARP), axis=1)
            self._loaded[block].append(rows[(rows >= 0) & (np.diff(rows, axis=1, prepend=-1) != 0)])
            self._recorded += size

    def load_span(self) -> float | None:
        """The bytes between the lowest and the highest address loaded, summed over the buffers."""
        return float(sum(high - low for low, high in self._spans.values())) or None

    def block_reloads(self) -> float | None:
        """How many of its warps' loads a block spends on each address, over the turns that were walked."""
        loads = max((np.concatenate(parts) for parts in self._loaded.values()), key=len, default=np.empty(0))
        return len(loads) / len(np.unique(loads)) if len(loads) else None


def _window(address: int) -> int:
    return (address + (1 << WINDOW_BITS - 1)) >> WINDOW_BITS
