"""Tell what kind of input a file is, by its content."""

from __future__ import annotations

import re
from pathlib import Path

from frx.errors import FrxError
from frx.readers.stream import Stream, open_stream

NCU, SOURCE, PTX = "ncu", "source", "ptx"
MAX_CODE = 64 << 20
_SOURCE_SUFFIXES = (".cu", ".cuh", ".cuda")
_PTX = re.compile(r"^\s*\.version\s+\d+\.\d+\s*(//.*\s*)*\.target\b|^\s*(\.visible\s+)?\.entry\s", re.MULTILINE)
_PROFILE = re.compile(
    r'^==(PROF|ERROR|WARNING)==|^"?(Kernel Name|File Path|File Name|ID)"?[,;\t]|^Address +Source', re.MULTILINE
)
_REPORT = re.compile(r'\s*\{\s*"schema_version": *\d+, *\s*"primary"')
_SOURCE = re.compile(r"__global__\s[^;{}]*\([^;{}]*\)\s*\{")


def kind_of(stream: Stream, path: Path) -> str:
    text = stream.head_text()
    if _REPORT.match(text):
        raise FrxError(f"{stream.name} is a report that frx saved, which can only be the baseline of compare or check")
    if stream.looks_binary or _PROFILE.search(text):
        return NCU
    if _SOURCE.search(text) and not re.match(r"\s*(//.*\s*)*\.version", text):
        return SOURCE
    return PTX if _PTX.search(text) else SOURCE if path.suffix in _SOURCE_SUFFIXES else NCU


def read_code(stream: Stream) -> str:
    lines = []
    for line in stream.lines():
        lines.append(line)
        if stream.characters > MAX_CODE:
            raise FrxError(f"{stream.name} holds over {MAX_CODE >> 20} MiB of code")
    return "\n".join(lines) + "\n"


def ptx_target(text: str) -> str | None:
    """The compute capability that PTX was made for."""
    found = re.search(r"^\s*\.target\s+sm_(\d{1,2})(\d)", text, re.MULTILINE)
    return f"{found[1]}.{found[2]}" if found else None


def is_saved_report(path: Path) -> bool:
    """Whether a file starts as the output of `frx analyze --json` does."""
    if not path.is_file():
        return False
    with open_stream(path) as stream:
        return bool(_REPORT.match(stream.head_text(200)))
