"""Registers, spills, stack and shared memory, as ptxas -v reports them."""

from __future__ import annotations

import re
from dataclasses import dataclass

_FRAME = re.compile(
    r"Function properties for (\S++)\s[^\d\n]{0,200}+(\d{1,12}) bytes stack frame, "
    r"(\d{1,12}) bytes spill stores, (\d{1,12}) bytes spill loads"
)
_USED = re.compile(r"Used (\d{1,12}) registers(.*)")
_SHARED = re.compile(r"\b(\d{1,12}) bytes smem")


@dataclass(frozen=True)
class Resources:
    registers: int
    shared_bytes: int
    stack_bytes: int | None
    spill_stores: int | None
    spill_loads: int | None


def read_resources(log: str) -> dict[str, Resources]:
    """Return them by mangled name. A kernel that the log does not mention is left out: it is unknown, and not zero."""
    frames = {name: (int(stack), int(stores), int(loads)) for name, stack, stores, loads in _FRAME.findall(log)}
    resources = {}
    for section in log.split("Compiling entry function '")[1:]:
        name = section.partition("'")[0]
        if used := _USED.search(section):
            shared = _SHARED.search(used[2])
            stack, stores, loads = frames.get(name, (None, None, None))
            resources[name] = Resources(int(used[1]), int(shared[1]) if shared else 0, stack, stores, loads)
    return resources
