"""One compiled kernel as observations: its launch, its resources, and what the walk counted."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from frx.kernel_names import demangled
from frx.rulebook.gpu_specs import Capability
from frx.sources.code.launch import ASSUMED, LaunchSpec, ResolvedLaunch, resolve_launch
from frx.sources.code.occupancy import occupancy
from frx.sources.code.ptx.flow import Flow
from frx.sources.code.ptx.machine import buffer_base, split_address
from frx.sources.code.ptx.memory import Tally
from frx.sources.code.ptx.parse import Function, Module, Place, bits_of
from frx.sources.code.ptx.walk import names_used, walk
from frx.sources.code.ptxas_log import Resources
from frx.sources.code.source.kernels import Argument
from frx.table.table import Value


@dataclass
class StaticKernel:
    name: str
    file: str
    line: int
    launch: ResolvedLaunch | None = None
    values: dict[str, Value] = field(default_factory=dict)  # by fact
    walked: Tally = field(default_factory=dict)
    hints: Tally | None = None  # None if there is no source
    scalars: tuple[str, ...] = ()  # every name under which a scalar can be given

    def move_lines(self, place_of: Callable[[str | None, int], Place | None]) -> None:
        """Counts without a place go to the kernel's own line."""
        moved: Tally = {}
        for place, counts in self.walked.items():
            line = moved.setdefault(place_of(*place) or (self.file, self.line), {})
            for name, count in counts.items():
                line[name] = max(line.get(name, 0), count) if name == "access_width" else line.get(name, 0) + count
        self.walked = moved


@dataclass(frozen=True)
class _Slot:
    """An integer or a pointer among the parameters; a struct has several."""

    key: str
    names: tuple[str, ...]
    is_pointer: bool


def _slots(flow: Flow, arguments: Sequence[Argument]) -> Iterator[_Slot]:
    function, pointers = flow.function, flow.pointer_registers()
    declared = (
        arguments if len(arguments) == len(function.parameters) else [Argument("", None)] * len(function.parameters)
    )
    loads = [one for one in function.instructions if one.op == "ld" and one.space == "param" and one.addresses]
    for index, (parameter, argument) in enumerate(zip(function.parameters, declared, strict=True)):
        names = (argument.name or f"param_{index}", f"param_{index}", str(index), parameter.name)
        for load in loads:
            name, offset = split_address(load.addresses[0])
            size = bits_of(load.kind) // 8
            for at, register in enumerate(load.writes if name == parameter.name else ()):
                # A float is not followed, and a flag is left unknown so that both of its paths are walked.
                if load.kind[0] == "f" or size == 1 or register not in flow.needed:
                    continue
                is_pointer = size == 8 and (
                    parameter.is_pointer
                    or (register in pointers if argument.is_pointer is None else argument.is_pointer)
                )
                own = tuple(f"{one}+{offset + at * size}" for one in names) if parameter.is_struct else names
                yield _Slot(f"{name}+{offset + at * size}", own, is_pointer)


def observe(
    module: Module,
    function: Function,
    kernel: StaticKernel,
    arguments: Sequence[Argument],
    specs: Sequence[LaunchSpec],
    resources: Resources | None,
    capability: Capability | None,
) -> None:
    flow, used = Flow(function), names_used(module, function)
    slots = list({slot.key: slot for slot in _slots(flow, arguments)}.values())
    integers = [slot for slot in slots if not slot.is_pointer]
    canonical = {alias: slot.names[0] for slot in integers for alias in slot.names}
    specs = [
        LaunchSpec(s.origin, s.grid, s.block, s.shared_bytes, {canonical.get(n, n): v for n, v in s.scalars.items()})
        for s in specs
    ]
    x, y, z, *_ = [*function.block, 1, 1, 1]
    if function.block and min(x, y, z) > 0 and (function.exact_block or y * z > 1 or "%tid.y" not in used):
        specs.append(LaunchSpec(".reqntid" if function.exact_block else "__launch_bounds__", block=(x, y, z)))
    shared = [v.size for v in module.variables.values() if v.space == "shared" and v.name in used]
    launch = resolve_launch(specs, [slot.names[0] for slot in integers], used, shared)
    parameters = {
        slot.key: buffer_base(at) if slot.is_pointer else int(launch.scalars[slot.names[0]])
        for at, slot in enumerate(slots)
    }
    walked = walk(module, flow, launch.grid, launch.block, parameters)
    kernel.name, kernel.launch, kernel.walked = demangled(function.name), launch, walked.lines
    every_name = [name for at, p in enumerate(function.parameters) for name in (p.name, f"param_{at}", str(at))]
    kernel.scalars = (*(argument.name for argument in arguments), *canonical, *every_name)
    threads = math.prod(launch.block)
    kernel.values = {
        "ptx.block": None if launch.origins["block"] == ASSUMED else threads,
        "ptx.grid": None if launch.origins["grid"] == ASSUMED else math.prod(launch.grid),
        "ptx.launch_known": all(origin != ASSUMED for name, origin in launch.origins.items() if name != "grid"),
        "ptx.load_span": walked.load_span,
        "ptx.block_reloads": walked.block_reloads,
        "ptx.cut_short": walked.cut_short,
        "ptx.guessed_loops": walked.guessed_loops,
        "ptx.missed_accesses": walked.missed_accesses,
        "ptx.shared": sum(shared) + (launch.shared_bytes or 0) if all(shared) or launch.shared_bytes else None,
    }
    if resources:
        kernel.values |= {
            "ptx.registers": resources.registers,
            "ptx.stack": resources.stack_bytes,
            "ptx.spill_stores": resources.spill_stores,
            "ptx.spill_loads": resources.spill_loads,
        }
        dynamic = launch.shared_bytes if launch.shared_bytes is not None else 0 if all(shared) else None
        if dynamic is not None:
            kernel.values["ptx.shared"] = resources.shared_bytes + dynamic
            if fit := capability and occupancy(
                capability, threads, resources.registers, resources.shared_bytes + dynamic
            ):
                kernel.values |= {
                    "ptx.occupancy": fit.share,
                    "ptx.blocks_per_sm": fit.blocks,
                    "ptx.limiter": fit.limiters[0],
                }
