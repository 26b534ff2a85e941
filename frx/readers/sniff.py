"""Tell what kind of input a file is, by its content."""

from __future__ import annotations

import re
from pathlib import Path

from frx.errors import FrxError
from frx.readers.stream import Stream, open_stream
from frx.readers.traces.telemetry import SIGNS

NCU, SOURCE, PTX = "ncu", "source", "ptx"
MAX_CODE = 64 << 20
TRACE, NSYS, TELEMETRY, STEP_LOG, SUMMARY, METADATA = "trace", "nsys", "telemetry", "step log", "summary", "metadata"
OF_A_RUN = (TRACE, NSYS, TELEMETRY, STEP_LOG, SUMMARY)
_NSYS_MAGIC = (b"SQLite format 3", b"NVIDIA Tegra Profiler Report")
_SOURCE_SUFFIXES = (".cu", ".cuh", ".cuda")
_PTX = re.compile(r"^\s*\.version\s+\d+\.\d+\s*(//.*\s*)*\.target\b|^\s*(\.visible\s+)?\.entry\s", re.MULTILINE)
_PROFILE = re.compile(
    r'^==(PROF|ERROR|WARNING)==|^"?(Kernel Name|File Path|File Name|ID)"?[,;\t]|^Address +Source', re.MULTILINE
)
_REPORT = re.compile(r'\s*\{\s*"schema_version": *\d+, *\s*"primary"')
_SOURCE = re.compile(r"__global__\s[^;{}]*\([^;{}]*\)\s*\{")


def kind_of(stream: Stream, path: Path) -> str:
    """Whatever is nothing else is taken for ncu's, whose table may follow any amount of other text."""
    if stream.head.startswith(_NSYS_MAGIC):
        return NSYS
    text = stream.head_text()
    if _REPORT.match(text):
        raise FrxError(f"{stream.name} is a report that frx saved, which can only be the baseline of compare or check")
    if (json_kind := _json_kind(text)) == TRACE:
        return TRACE
    if stream.looks_binary or _PROFILE.search(text):
        return NCU
    if kind := json_kind or (TELEMETRY if SIGNS.search(text[:4000]) and "__global__" not in text else None):
        return kind
    if _SOURCE.search(text) and not re.match(r"\s*(//.*\s*)*\.version", text):
        return SOURCE
    return PTX if _PTX.search(text) else SOURCE if path.suffix in _SOURCE_SUFFIXES else NCU


def _json_kind(text: str) -> str | None:
    if re.match(r'\s*\[\s*\{[^\]]*?"ph"', text[:20000]):
        return TRACE
    if not re.match(r'\s*\{\s*"', text):
        return None
    if '"event_type"' in text.lstrip().partition("\n")[0]:
        return STEP_LOG
    if re.search(r'"(traceEvents|deviceProperties|schemaVersion)"\s*:', text):
        return TRACE
    return (
        SUMMARY
        if re.search('"(per_step|run_summary|step_count)"', text)
        else METADATA
        if '"exit_code"' in text
        else None
    )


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


def is_profile(stream: Stream) -> bool:
    return stream.looks_binary or bool(_PROFILE.search(stream.head_text()))
