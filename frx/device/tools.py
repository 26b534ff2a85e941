"""Find NVIDIA's command-line tools, which installers often leave off PATH."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

_TIMEOUT_S = 900


class ToolResult(NamedTuple):
    succeeded: bool
    output: str  # all that it printed, or why it could not be run


def run_tool(command: Sequence[str | Path], timeout_s: float = _TIMEOUT_S) -> ToolResult:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return ToolResult(False, f"error: {error}")
    return ToolResult(done.returncode == 0, done.stdout + done.stderr)


def find_program(name: str) -> Path | None:
    """Return the absolute path of a program. Links stay, since a virtual environment's python is one."""
    found = shutil.which(name) if name else None
    return Path(found).absolute() if found else None


def _first_program(candidates: Iterable[str | Path]) -> Path | None:
    for candidate in candidates:
        if found := find_program(str(candidate)):
            return found
    return None


def find_toolkit_program(name: str) -> Path | None:
    """Find a program on PATH or in the CUDA toolkit. `$FRX_<NAME>` overrides both, and means none if it is empty."""
    variable = f"FRX_{name.upper()}"
    if variable in os.environ:
        return find_program(os.environ[variable])
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    in_toolkits = [Path(toolkit, "bin", name) for toolkit in toolkits if toolkit]
    return _first_program([name, *in_toolkits])


def find_ncu() -> Path | None:
    """Find ncu as a program of the toolkit, or else in the newest stand-alone install."""
    found = find_toolkit_program("ncu")
    if found or "FRX_NCU" in os.environ:
        return found
    return _first_program(sorted(Path("/opt/nvidia/nsight-compute").glob("*/ncu"), reverse=True))


def why_no_ncu() -> str:
    if given := os.environ.get("FRX_NCU"):
        return f'$FRX_NCU is "{given}", which cannot be run'
    return "ncu was not found"


def find_nsys() -> Path | None:
    """Find nsys as a program of the toolkit, or else the copy that Nsight Compute carries, which is on no PATH."""
    found = find_toolkit_program("nsys")
    if found or "FRX_NSYS" in os.environ:
        return found
    ncu = find_ncu()
    if not ncu:
        return None
    installs = [ncu.resolve().parent, *sorted(ncu.parent.parent.glob("nsight-compute*"))]
    return _first_program(path for install in installs for path in install.glob("host/target-*/nsys"))
