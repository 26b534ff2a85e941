"""Find NVIDIA's command-line tools, which installers often leave off PATH."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def find_ncu() -> Path | None:
    """`$FRX_NCU` if it is set; else ncu on PATH, in the CUDA toolkit, or in the newest stand-alone install."""
    if "FRX_NCU" in os.environ:
        return find_program(os.environ["FRX_NCU"])
    toolkits = [Path(folder) for name in ("CUDA_HOME", "CUDA_PATH") if (folder := os.environ.get(name))]
    candidates = [
        *(toolkit / "bin" / "ncu" for toolkit in (*toolkits, Path("/usr/local/cuda"))),
        *sorted(Path("/opt/nvidia/nsight-compute").glob("*/ncu"), reverse=True),
    ]
    return next(filter(None, map(find_program, ["ncu", *map(str, candidates)])), None)


def find_program(name: str) -> Path | None:
    """The absolute path of a program. Links stay, since a virtual environment's python is one."""
    found = shutil.which(name) if name else None
    return Path(found).absolute() if found else None


def why_no_ncu() -> str:
    return (
        f'$FRX_NCU is "{given}", which cannot be run' if (given := os.environ.get("FRX_NCU")) else "ncu was not found"
    )
