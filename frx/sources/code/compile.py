"""Compile a .cu file for real: with NVRTC once its host code is blanked, and else with nvcc."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from frx.device.nvcc import compile_with_nvcc
from frx.device.nvrtc import Nvrtc, Output, load_nvrtc
from frx.device.tools import find_toolkit_program
from frx.device.versions import (
    mismatch,
    nvcc_version,
    remedy_for_mismatch,
)
from frx.errors import FrxError
from frx.sources.code.source.device_only import PRELUDE, DeviceOnly
from frx.sources.code.source.kernels import SourceKernel
from frx.table.table import Note

_PRELUDE_NAME = "frx_prelude.h"
_ERROR = re.compile(r"^(.*?)\((\d+)\): (?:catastrophic )?error(?: #[\w-]+)?: (.*)", re.MULTILINE)
_HOST_ERROR = re.compile(r"^(.*?):(\d+):\d+: (?:fatal )?error: (.*)", re.MULTILINE)
_NEEDS_SUFFIX = re.compile(r"not supported on \.target|requires \.target sm_\d+[af]")
_FIRST_WITH_SUFFIX = 90
_RETRIES, _ERRORS_SHOWN = 8, 5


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
    """`instances` are the templates that the host code or the user names. None if there is no compiler."""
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
    compiled, failure, dropped = None, "", ""
    named = {instance.partition("<")[0] for instance in instances}
    unnamed = [kernel for kernel in kernels if kernel.is_template and kernel.qualified not in named]
    if nvrtc:
        output, dropped = _with_nvrtc(nvrtc, unit, instances, [k.guess for k in unnamed if k.guess], target, options)
        compiled = Compiled(
            output,
            f"NVRTC {nvrtc.version[0]}.{nvrtc.version[1]}",
            target in nvrtc.targets,
            given_up=_worded(unit, dropped, True) if dropped else "",
        )
        failure = "" if output.ptx else output.log
        # Only a host compiler sees the instances that templated host code, or deduction, calls for.
        if output.ptx and not (nvcc and (dropped or (unnamed and "<<<" in unit.main.text))):
            return _with_guesses(compiled, [k.guess for k in unnamed if k.guess in output.lowered])
    if nvcc:
        words = options.nvcc_words()
        output = compile_with_nvcc(nvcc, Path(unit.main.name), f"sm_{target}{options.suffix}", words)
        known = "Unsupported gpu architecture" not in output.log
        output = output if known else compile_with_nvcc(nvcc, Path(unit.main.name), "sm_75", words)
        entries = (output.ptx or "").count(".entry")
        if output.ptx and (failure or not compiled or entries >= (compiled.output.ptx or "").count(".entry")):
            return Compiled(output, "nvcc", known)
        if compiled and not failure and not (dropped and _ERROR.search(output.log)):
            return _with_guesses(compiled, [k.guess for k in unnamed if k.guess in compiled.output.lowered])
        failure = output.log if _ERROR.search(output.log) or not failure else failure
    if failure:
        raise CompileError(_worded(unit, failure, has_nvcc=bool(nvcc)))
    return None


def _with_guesses(compiled: Compiled, guesses: Sequence[str | None]) -> Compiled:
    message = f"Nothing in the source names an instance of a template, so {', '.join(map(str, guesses))} is assumed."
    return replace(compiled, notes=(Note("assumed_template", message),) if guesses else ())


def _with_nvrtc(
    nvrtc: Nvrtc,
    unit: DeviceOnly,
    instances: Sequence[str],
    guesses: Sequence[str],
    target: int,
    options: CompileOptions,
) -> tuple[Output, str]:
    """Also the log that made it give up an instance, if one did."""
    usable = target if target in nvrtc.targets else min(nvrtc.targets, key=lambda other: abs(other - target))
    words = [
        f"-arch=sm_{usable}{options.suffix if usable == target else ''}",
        "-lineinfo",
        "--ptxas-options=-v",
        "-default-device",
        f"--pre-include={_PRELUDE_NAME}",
        "-w",
    ]
    names, first_log, dropped = list(dict.fromkeys([*instances, *guesses])), "", ""
    for _ in range(_RETRIES):
        texts = unit.texts()
        main = texts.pop(unit.main.name)
        prelude = _prelude(" ".join([main, *texts.values()]))
        output = nvrtc.compile(
            unit.main.name, main, texts | {_PRELUDE_NAME: prelude}, [*words, *options.words()], names
        )
        if output.ptx:
            return output, dropped
        first_log = first_log or output.log
        errors = [(found[1], int(found[2])) for found in _ERROR.finditer(output.log)]
        in_names = "".join(re.findall(r"(?m)^__nv_name_map\(\d+\): error.*\n.*", output.log))
        bad_names = {name for name in names if name in in_names}
        blanked = [unit.drop_host_declaration(file, line) for file, line in dict.fromkeys(errors)]
        if not any(blanked):
            if not bad_names and not set(guesses) & {*names}:
                return Output(output.log if output.log == first_log else f"{output.log}\n{first_log}"), dropped
            dropped = output.log
            names = [name for name in names if name not in (bad_names or guesses)]
    return Output(first_log), dropped


def _prelude(text: str) -> str:
    """Without what the user's own code declares, which may be declared otherwise."""
    prelude = PRELUDE
    for name in re.findall(r"\btypedef\b[^;{]*?(\w+)\s*;", PRELUDE):
        if re.search(rf"\btypedef\b[^;{{]*\b{name}\s*;|\busing\s+{name}\s*=", text):
            prelude = re.sub(rf"typedef [\w ]+ {name};|using ::{name};", "", prelude)
    for name in re.findall(r"#define (\w+)", PRELUDE):
        if re.search(rf"\b(float|double|int)\s+{name}\b", text):
            prelude = re.sub(rf"#define {name} .*", "", prelude)
    return prelude


def _worded(unit: DeviceOnly, log: str, has_nvcc: bool) -> str:
    def path(name: str) -> str:
        return unit.sources[name].name if name in unit.sources else name

    errors = [
        f"{path(found[1])}:{found[2]}: {found[3]}"
        for pattern in (_ERROR, _HOST_ERROR)
        for found in pattern.finditer(log)
    ]
    errors = (
        list(dict.fromkeys(errors))
        or [line for line in log.splitlines() if re.search("error|fatal", line)]
        or [log[:500]]
    )
    lines = [f"{unit.main.name} does not compile:", *errors[:_ERRORS_SHOWN]]
    if unit.missing:
        lines.append(f"Not found: {', '.join(unit.missing[:5])}. Give the folder with -I.")
    elif not has_nvcc and re.search("#include", unit.main.text):
        lines.append("Host code and host headers were left out, for NVRTC. If the kernels need them, put nvcc on PATH.")
    return "\n".join(lines)
