"""How many blocks of a kernel fit on an SM, and what limits them."""

from __future__ import annotations

from dataclasses import dataclass

from frx.rulebook.gpu_specs import Capability

_REGISTERS_PER_SCHEDULER = 16384
_SCHEDULERS = 4
_REGISTER_UNIT = 256


@dataclass(frozen=True)
class Occupancy:
    blocks: int
    share: float
    limiters: tuple[str, ...]


def _rounded_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def occupancy(capability: Capability, threads: int, registers: int, shared: int) -> Occupancy | None:
    """Return the occupancy, or None for an unlisted GPU.

    It is for the largest shared-memory carve-out, which the driver picks when it helps.
    """
    if not (capability.warps and capability.blocks and capability.shared_bytes and capability.shared_unit):
        return None
    warps = -(-threads // 32)
    per_block = _rounded_up(shared + (capability.shared_reserved or 0), capability.shared_unit)
    per_warp = _rounded_up(32 * max(registers, 1), _REGISTER_UNIT)
    limits = {
        "warp slots": capability.warps // warps,
        "registers": _REGISTERS_PER_SCHEDULER // per_warp * _SCHEDULERS // warps,
        "block slots": capability.blocks,
        "shared memory": capability.shared_bytes // max(per_block, 1),
    }
    blocks = int(min(limits.values()))
    limiters = tuple(name for name, limit in limits.items() if limit == blocks)
    return Occupancy(blocks, blocks * warps / capability.warps, limiters)
