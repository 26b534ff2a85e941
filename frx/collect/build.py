"""Build a whole program with nvcc."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from frx.device.tools import find_toolkit_program, run_tool
from frx.device.versions import mismatch, nvcc_version, remedy_for_mismatch
from frx.errors import FrxError


def build_program(source: Path, output: Path, target: str | None, flags: Sequence[str], must_run: bool = True) -> Path:
    """Build for `target`, a compute capability such as 9.0a, or else for this machine's GPU. Return `output`."""
    if not (nvcc := find_toolkit_program("nvcc")):
        raise FrxError("nvcc was not found, and a whole program needs it. Put it on PATH or in $FRX_NVCC")
    if must_run and (problem := mismatch("nvcc", nvcc_version(nvcc))):
        raise FrxError(f"{problem}. {remedy_for_mismatch(is_toolkit=True)}")
    arch = _architecture_flags(target, flags)
    built, log = run_tool([nvcc, "-O3", "-lineinfo", *arch, "-x", "cu", source.absolute(), *flags, "-o", output])
    if not built and re.search(r"undefined reference to .main'", log):
        raise FrxError(f"{source} has no main(), so it cannot be built into a program")
    if not built:
        errors = [line for line in log.splitlines() if re.search("error|fatal|undefined", line)] or log.splitlines()
        raise FrxError("\n".join([f"{source} does not build:", *errors[:5]]))
    return output


def _architecture_flags(target: str | None, flags: Sequence[str]) -> list[str]:
    """Return nvcc's flag for the architecture, or nothing if the user's flags choose one."""
    if any(re.match(r"--?(arch|gencode|gpu-architecture|generate-code)", flag) for flag in flags):
        return []
    return [f"-arch=sm_{target.replace('.', '')}" if target else "-arch=native"]
