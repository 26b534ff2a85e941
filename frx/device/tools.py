"""Find NVIDIA's command-line tools, which installers often leave off PATH."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

_TIMEOUT_S = 900


def run_tool(command: Sequence[str | Path], timeout_s: float = _TIMEOUT_S) -> tuple[bool, str]:
    """Return whether it succeeded, and all that it printed."""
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
        return False, f"error: {error}"
    return not done.returncode, done.stdout + done.stderr


def find_toolkit_program(name: str) -> Path | None:
    """`$FRX_<NAME>` if it is set, and empty for none; else on PATH or in the CUDA toolkit."""
    if (variable := f"FRX_{name.upper()}") in os.environ:
        return find_program(os.environ[variable])
    toolkits = [Path(folder) for key in ("CUDA_HOME", "CUDA_PATH") if (folder := os.environ.get(key))]
    candidates = [str(toolkit / "bin" / name) for toolkit in (*toolkits, Path("/usr/local/cuda"))]
    return next(filter(None, map(find_program, [name, *candidates])), None)


def find_ncu() -> Path | None:
    """As for the toolkit's programs, and then in the newest stand-alone install."""
    alone = [] if "FRX_NCU" in os.environ else sorted(Path("/opt/nvidia/nsight-compute").glob("*/ncu"), reverse=True)
    return find_toolkit_program("ncu") or next(filter(None, (find_program(str(path)) for path in alone)), None)


def find_program(name: str) -> Path | None:
    """The absolute path of a program. Links stay, since a virtual environment's python is one."""
    found = shutil.which(name) if name else None
    return Path(found).absolute() if found else None


def why_no_ncu() -> str:
    return (
        f'$FRX_NCU is "{given}", which cannot be run' if (given := os.environ.get("FRX_NCU")) else "ncu was not found"
    )


def find_nsys() -> Path | None:
    """Also the copy that Nsight Compute carries, which is on no PATH."""
    ncu = None if "FRX_NSYS" in os.environ else find_ncu()
    folders = [ncu.resolve().parent, *sorted(ncu.parent.parent.glob("nsight-compute*"))] if ncu else []
    carried = (path for folder in folders for path in folder.glob("host/target-*/nsys"))
    return find_toolkit_program("nsys") or next(filter(None, (find_program(str(path)) for path in carried)), None)
