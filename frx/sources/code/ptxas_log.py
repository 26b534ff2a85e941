"""Registers, spills, stack and shared memory, as ptxas -v reports them."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    registers: int
    shared_bytes: int
    stack_bytes: int | None
    spill_stores: int | None
    spill_loads: int | None


def read_resources(log: str) -> dict[str, Resources]:
    """By mangled name. A kernel that the log does not mention is left out: it is unknown, and not zero."""
    frames = {
        found[1]: tuple(map(int, found.groups()[1:]))
        for found in re.finditer(
            r"Function properties for (\S+)\s.*?(\d+) bytes stack frame, "
            r"(\d+) bytes spill stores, (\d+) bytes spill loads",
            log,
        )
    }
    resources = {}
    for section in log.split("Compiling entry function '")[1:]:
        name = section.partition("'")[0]
        if used := re.search(r"Used (\d+) registers(.*)", section):
            shared = re.search(r"(\d+) bytes smem", used[2])
            stack, stores, loads = frames.get(name, (None, None, None))
            resources[name] = Resources(int(used[1]), int(shared[1]) if shared else 0, stack, stores, loads)
    return resources
