"""From a source file and launch.yaml to a kernel that can be launched."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frx.bench.arguments import pack_arguments
from frx.bench.buffers import Buffer
from frx.bench.job import Launchable
from frx.device.versions import (
    install_advice,
)
from frx.errors import FrxError, did_you_mean
from frx.kernel_names import demangled, function_name
from frx.rulebook.document import RulebookError, Spot
from frx.sources.code.compile import compile_source
from frx.sources.code.launch import LaunchSpec, show_shape
from frx.sources.code.launch_file import LaunchError, LaunchFile
from frx.sources.code.options import StaticOptions
from frx.sources.code.ptx.parse import Function, parse_ptx
from frx.sources.code.ptx.walk import names_used
from frx.sources.code.reader import LIBRARY
from frx.sources.code.source.device_only import DeviceOnly
from frx.sources.code.source.kernels import SourceKernel, find_kernels
from frx.sources.code.source.tree import Source
from frx.sources.code.text import read_code
from frx.sources.stream import open_stream

_TOLERANCES = {"float16": "half", "bfloat16": "half", "float32": "float", "float64": "double"}
_MOST_ELEMENTS = 1 << 40


@dataclass(frozen=True)
class CompiledKernel:
    source: Path
    file: LaunchFile
    function: Function
    declared: SourceKernel | None
    launch: LaunchSpec
    cubin: bytes
    ptx: str

    def launchable(self, label: str, buffers: tuple[Buffer, ...]) -> Launchable:
        launch, declared = self.launch, self.declared.arguments if self.declared else ()
        if not launch.grid or not launch.block:
            raise FrxError(f"{self.file.path} needs a grid and a block to launch {self.source.name}")
        try:
            arguments = pack_arguments(self.function, declared, launch.scalars, buffers)
        except FrxError as error:
            raise FrxError(f"{self.file.path} does not fit {self.source.name}: {error}") from None
        shared = launch.shared_bytes or 0
        return Launchable(label, self.cubin, self.function.name, launch.grid, launch.block, shared, arguments)


def read_unit(source: Path, options: StaticOptions) -> DeviceOnly:
    if source.is_dir():
        raise FrxError(f"{source} is a directory; give a .cu file")
    with open_stream(source) as stream:
        if stream.head.looks_binary or source.suffix in (".ptx", ".csv", ".json"):
            raise FrxError(f"{source} is not CUDA source; `frx compare` takes profiles, traces and PTX")
        text = read_code(stream)
    return DeviceOnly(Source(str(source), text, options.compile.defines), options.compile.includes)


def kernels_in(unit: DeviceOnly) -> list[SourceKernel]:
    return [kernel for source in unit.sources.values() for kernel in find_kernels(source)]


def compile_kernel(source: Path, file: LaunchFile, options: StaticOptions, cc: str) -> CompiledKernel:
    unit = read_unit(source, options)
    kernels, wanted = kernels_in(unit), file.settings(source).get("kernel", "")
    launch = file.spec(source, unit.macros, options.flags)
    compiled = compile_source(unit, kernels, [wanted] * ("<" in wanted), int(cc.replace(".", "")), options.compile)
    if not compiled:
        raise FrxError(f"there is no CUDA compiler. {install_advice()}")
    if not compiled.for_target:
        raise FrxError(f"{compiled.compiler} cannot compile for sm_{cc.replace('.', '')}; install one that can")
    ptx, lowered = compiled.output.ptx or "", compiled.output.lowered.get(wanted)
    if "<" in wanted and not lowered and compiled.given_up:
        raise FrxError(f"with the instance {wanted}, {compiled.given_up}")
    module = parse_ptx(ptx, LIBRARY)
    functions = module.kernels
    names = [function_name(demangled(function.name)) for function in functions]
    fitting = [
        function
        for function, name in zip(functions, names, strict=True)
        if (function.name == lowered if lowered else not wanted or name == function_name(wanted))
    ]
    if len(fitting) != 1:
        problem = f"has {len(fitting)} kernels that fit" if fitting else f'has no kernel "{wanted}"'.removesuffix(' ""')
        hint = did_you_mean(wanted, names) if wanted and not fitting else ""
        if any(kernel.is_template and kernel.name == wanted for kernel in kernels):
            hint = f"; it is a template, so give its arguments in {file.path}, as in kernel: {wanted}<...>"
        raise FrxError(f"{source} {problem}{hint or f'; name one with kernel: in {file.path}'}")
    function = fitting[0]
    if function.block and launch.block and math.prod(launch.block) > math.prod(function.block):
        most = math.prod(function.block)
        raise LaunchError(f"a block of {show_shape(launch.block)} is over the __launch_bounds__ of {most} threads")
    if launch.shared_bytes is None and any(
        v.space == "shared" and not v.size and v.name in names_used(module, function) for v in module.variables.values()
    ):
        raise FrxError(f"{source} uses extern __shared__ memory; give its size as shared_bytes in {file.path}")
    own = (kernel for kernel in kernels if kernel.name == function_name(demangled(function.name)))
    return CompiledKernel(source, file, function, next(own, None), launch, compiled.output.cubin, ptx)


def buffers_of(baseline: CompiledKernel, limits: Mapping[str, float]) -> tuple[Buffer, ...]:
    file = baseline.file
    entries, outputs = file.data.get("buffers", {}), file.data.get("outputs", [])
    if not outputs:
        raise FrxError(f"{file.path} names no outputs, so the answers could not be compared; add outputs: [NAME]")
    for at, name in enumerate(outputs):
        if name not in entries:
            message = f'the output "{name}" is not under buffers{did_you_mean(name, entries)}'
            raise RulebookError([(file.root / "outputs" / at).problem(message)])
    given = file.data.get("tolerance", {})
    tolerance = {"rtol": 0, "atol": 0} | given if isinstance(given, dict) else {"rtol": given, "atol": given}
    buffers = []
    for name, entry in entries.items():
        spot, kind = file.root / "buffers" / name, _TOLERANCES.get(entry["dtype"])
        fields = {"init": None if name in outputs else "uniform", "seed": file.data.get("seed", 0)} | entry
        fields |= tolerance if given != {} else {"rtol": limits[f"tolerance_{kind}"] if kind else 0, "atol": None}
        fields["size"] = file.whole(entry["size"], spot / "size", baseline.launch.scalars)
        buffers.append(_checked(Buffer(name, is_output=name in outputs, **fields), spot))
    return tuple(buffers)


def _checked(buffer: Buffer, spot: Spot) -> Buffer:
    low, high = buffer.bounds
    problem = None
    if not 0 < buffer.size <= _MOST_ELEMENTS:
        problem = f"a buffer cannot have {buffer.size} elements"
    elif (buffer.low, buffer.high) != (None, None) and buffer.init != "uniform":
        problem = "low and high are for init: uniform"
    elif low >= high if buffer.is_float else int(low) >= int(high):
        problem = f"low ({low}) must be below high ({high})"
    elif not buffer.is_float and not np.iinfo(buffer.stored).min <= low < high <= np.iinfo(buffer.stored).max + 1:
        problem = f"{low} to {high} does not fit {buffer.dtype}"
    if problem:
        raise RulebookError([spot.problem(problem, at_key=True)])
    return buffer


def bytes_stated(baseline: CompiledKernel) -> int | None:
    file, given = baseline.file, baseline.file.data.get("bytes_moved")
    return given and file.whole(given, file.root / "bytes_moved", baseline.launch.scalars)
