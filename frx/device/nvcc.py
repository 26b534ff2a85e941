"""nvcc and ptxas, where a toolkit is installed."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from frx.device.nvrtc import Output
from frx.device.tools import find_toolkit_program, run_tool


def compile_with_nvcc(nvcc: Path, source: Path, target: str, options: Sequence[str]) -> Output:
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        cubin = Path(folder) / "kernel.cubin"
        words = ["-x", "cu", f"-arch={target}", "-cubin", "-lineinfo", "-Xptxas", "-v", "--keep", "--keep-dir", folder]
        source_word = f"./{source}" if str(source).startswith("-") else source  # or it would be taken for an option
        built, log = run_tool([nvcc, *words, *options, "-o", cubin, source_word])
        ptx = next(Path(folder).glob("*.ptx"), None)
        if not built or not ptx:
            return Output(log)
        return Output(log, ptx.read_text(errors="replace"), cubin.read_bytes())


def assemble_with_ptxas(ptx: str, target: str) -> str | None:
    """Return the log of assembling this PTX, or None if there is no ptxas."""
    if not (ptxas := find_toolkit_program("ptxas")):
        return None
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        path = Path(folder) / "kernel.ptx"
        path.write_text(ptx, encoding="utf-8")
        return run_tool([ptxas, "-v", f"-arch={target}", path, "-o", path.with_suffix(".cubin")]).output
