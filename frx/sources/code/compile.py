"""Compile a .cu file for real: with NVRTC once its host code is blanked, and else with nvcc."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from frx.device.nvcc import compile_with_nvcc
from frx.device.nvrtc import Nvrtc, Output, load_nvrtc
from frx.device.tools import find_toolkit_program
from frx.device.versions import mismatch, nvcc_version, remedy_for_mismatch
from frx.errors import FrxError
from frx.sources.code.compile_log import device_errors, explain_failure, refused_instances
from frx.sources.code.source.device_only import DeviceOnly
from frx.sources.code.source.kernels import SourceKernel
from frx.sources.code.source.prelude import PRELUDE_NAME, prelude_for
from frx.table.table import Note

_NEEDS_SUFFIX = re.compile(r"not supported on \.target|requires \.target sm_\d+[af]")
_FIRST_WITH_SUFFIX = 90
_FALLBACK_TARGET = "sm_75"  # which every supported nvcc knows
_MOST_ATTEMPTS = 8


class CompileError(FrxError):
    """The compiler refused the source."""


@dataclass(frozen=True)
class CompileOptions:
    includes: Sequence[Path] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    flags: Sequence[str] = ()
    suffix: str = ""  # of the target: the a of sm_90a, or the f of sm_100f
    must_load: bool = False  # the code will run here, so the driver must accept its compiler

    def words(self) -> list[str]:
        return [*(f"-D{name}={value}" for name, value in self.defines.items()), *self.flags]

    def nvcc_words(self) -> list[str]:
        return [*self.words(), *(f"-I{folder}" for folder in self.includes)]


@dataclass(frozen=True)
class Compiled:
    output: Output
    compiler: str
    for_target: bool = True  # false if the compiler no longer knows the GPU, and another stood in
    notes: tuple[Note, ...] = ()
    given_up: str = ""  # why an instance of a template was left out


def compile_source(
    unit: DeviceOnly, kernels: Sequence[SourceKernel], instances: Sequence[str], target: int, options: CompileOptions
) -> Compiled | None:
    """Return the compiled code, or None if there is no compiler.

    `instances` are the templates that the host code or the user names.
    """
    try:
        return _compile(unit, kernels, instances, target, options)
    except CompileError as error:
        if options.suffix or target < _FIRST_WITH_SUFFIX or not _NEEDS_SUFFIX.search(str(error)):
            raise
    # Instructions such as wgmma exist only on the target that names this one GPU.
    return _compile(unit, kernels, instances, target, replace(options, suffix="a"))


def _compilers(options: CompileOptions) -> tuple[Nvrtc | None, Path | None]:
    nvrtc = load_nvrtc()
    nvcc = find_toolkit_program("nvcc")
    if not options.must_load:
        return nvrtc, nvcc
    nvrtc_problem = nvrtc and mismatch("NVRTC", nvrtc.version)
    nvcc_problem = nvcc and mismatch("nvcc", nvcc_version(nvcc))
    accepted = (None if nvrtc_problem else nvrtc, None if nvcc_problem else nvcc)
    if (nvrtc_problem or nvcc_problem) and not any(accepted):
        raise FrxError(f"{nvrtc_problem or nvcc_problem}. {remedy_for_mismatch()}")
    return accepted


def _compile(
    unit: DeviceOnly, kernels: Sequence[SourceKernel], instances: Sequence[str], target: int, options: CompileOptions
) -> Compiled | None:
    nvrtc, nvcc = _compilers(options)
    if not nvrtc:
        return _checked(_with_nvcc(nvcc, unit, target, options), unit, has_nvcc=True) if nvcc else None
    named = {instance.partition("<")[0] for instance in instances}
    unnamed = [kernel for kernel in kernels if kernel.is_template and kernel.qualified not in named]
    guesses = [kernel.guess for kernel in unnamed if kernel.guess]
    compiled = _with_nvrtc(nvrtc, unit, instances, guesses, target, options)
    # Only a host compiler sees the instances that templated host code, or deduction, calls for.
    may_lack_instances = compiled.given_up or (unnamed and "<<<" in unit.main.text)
    if nvcc and (may_lack_instances or not compiled.output.ptx):
        compiled = _better(compiled, _with_nvcc(nvcc, unit, target, options))
    return _checked(compiled, unit, has_nvcc=bool(nvcc))


def _checked(compiled: Compiled, unit: DeviceOnly, has_nvcc: bool) -> Compiled:
    if not compiled.output.ptx:
        raise CompileError(explain_failure(unit, compiled.output.log, has_nvcc))
    return compiled


def _better(by_nvrtc: Compiled, by_nvcc: Compiled) -> Compiled:
    """Return the result with more kernels, or the failure that says more about the source."""
    if by_nvcc.output.ptx:
        return by_nvcc if _kernel_count(by_nvcc) >= _kernel_count(by_nvrtc) else by_nvrtc
    nvrtc_met_errors = not by_nvrtc.output.ptx or by_nvrtc.given_up
    return by_nvcc if nvrtc_met_errors and device_errors(by_nvcc.output.log) else by_nvrtc


def _kernel_count(compiled: Compiled) -> int:
    return (compiled.output.ptx or "").count(".entry")


def _with_nvcc(nvcc: Path, unit: DeviceOnly, target: int, options: CompileOptions) -> Compiled:
    path = Path(unit.main.name)
    output = compile_with_nvcc(nvcc, path, f"sm_{target}{options.suffix}", options.nvcc_words())
    if "Unsupported gpu architecture" not in output.log:
        return Compiled(output, "nvcc")
    return Compiled(compile_with_nvcc(nvcc, path, _FALLBACK_TARGET, options.nvcc_words()), "nvcc", for_target=False)


def _with_nvrtc(
    nvrtc: Nvrtc,
    unit: DeviceOnly,
    instances: Sequence[str],
    guesses: Sequence[str],
    target: int,
    options: CompileOptions,
) -> Compiled:
    nearest = min(nvrtc.targets, key=lambda other: abs(other - target))
    words = [
        f"-arch=sm_{target}{options.suffix}" if nearest == target else f"-arch=sm_{nearest}",
        "-lineinfo",
        "--ptxas-options=-v",
        "-default-device",
        f"--pre-include={PRELUDE_NAME}",
        "-w",
        *options.words(),
    ]
    output, instance_log = _compile_what_can_be(nvrtc, unit, words, instances, guesses)
    notes = []
    if assumed := [guess for guess in guesses if guess in output.lowered]:
        message = f"Nothing in the source names an instance of a template, so {', '.join(assumed)} is assumed."
        notes.append(Note("assumed_template", message))
    major, minor = nvrtc.version
    given_up = explain_failure(unit, instance_log, has_nvcc=True) if instance_log else ""
    return Compiled(output, f"NVRTC {major}.{minor}", nearest == target, tuple(notes), given_up)


def _compile_what_can_be(
    nvrtc: Nvrtc, unit: DeviceOnly, words: Sequence[str], instances: Sequence[str], guesses: Sequence[str]
) -> tuple[Output, str]:
    """Compile again and again, each time without the host declarations, or else the instances, that failed.

    Return the output, and the log that made it give up an instance, if one did.
    """
    names = list(dict.fromkeys([*instances, *guesses]))
    first_log = ""
    instance_log = ""
    for _ in range(_MOST_ATTEMPTS):
        headers = unit.texts()
        main = headers.pop(unit.main.name)
        headers[PRELUDE_NAME] = prelude_for(" ".join([main, *headers.values()]))
        output = nvrtc.compile(unit.main.name, main, headers, words, names)
        if output.ptx:
            return output, instance_log
        first_log = first_log or output.log
        places = dict.fromkeys((error.file, error.line) for error in device_errors(output.log))
        dropped = [unit.drop_host_declaration(file, line) for file, line in places]
        if any(dropped):
            continue
        suspects = refused_instances(output.log, names) or [name for name in names if name in guesses]
        if not suspects:
            log = output.log if output.log == first_log else f"{output.log}\n{first_log}"
            return Output(log), instance_log
        instance_log = output.log
        names = [name for name in names if name not in suspects]
    return Output(first_log), instance_log
