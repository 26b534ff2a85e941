"""Tell what kind of input a file is, by its content."""

from __future__ import annotations

import re
from pathlib import Path

from frx.errors import FrxError
from frx.readers.stream import ZSTD_MAGIC, Stream, open_stream
from frx.readers.traces.telemetry import SIGNS

NCU, SOURCE, PTX = "ncu", "source", "ptx"
MAX_CODE = 64 << 20
TRACE, NSYS, TELEMETRY, STEP_LOG, SUMMARY, METADATA = "trace", "nsys", "telemetry", "step log", "summary", "metadata"
OF_A_RUN = (TRACE, NSYS, TELEMETRY, STEP_LOG, SUMMARY)
_NSYS_MAGIC = (b"SQLite format 3", b"NVIDIA Tegra Profiler Report")
_SOURCE_SUFFIXES = (".cu", ".cuh", ".cuda")
# These meet any file at all. Possessive and bounded repeats keep their time linear in its length.
_COMMENTS = r"\s*+(?://.*+\s*+)*+"
_PTX = re.compile(rf"^[ \t]*+(\.version\s++\d++\.\d++{_COMMENTS}\.target\b|(\.visible\s++)?\.entry\s)", re.MULTILINE)
_PTX_START = re.compile(rf"{_COMMENTS}\.version")
_PROFILE = re.compile(
    r'^==(PROF|ERROR|WARNING)==|^"?(Kernel Name|File Path|File Name|ID)"?[,;\t]|^Address +Source', re.MULTILINE
)
_REPORT = re.compile(r'\s*\{\s*"schema_version": *\d+,\s*"primary"')
_SOURCE = re.compile(r"__global__\s[^;{}]{0,8000}\)\s*+\{")
_BACKSLASH_AFTER_NON_ASCII = re.compile(r"[^\x00-\x7f]\\")


def kind_of(stream: Stream, path: Path) -> str:
    """Whatever is nothing else is taken for ncu's, whose table may follow any amount of other text."""
    if stream.head.startswith(_NSYS_MAGIC):
        return NSYS
    if ncu_report_suffix(stream):  # it may hold source, as plain text
        return NCU
    text = stream.head_text()
    if text.isspace():
        raise FrxError(f"{stream.name} is empty, or begins with a great many blank lines")
    if _REPORT.match(text):
        raise FrxError(f"{stream.name} is a report that frx saved, which can only be the baseline of compare or check")
    if (json_kind := _json_kind(text)) == TRACE:
        return TRACE
    if stream.looks_binary or _PROFILE.search(text):
        return NCU
    if kind := json_kind or (TELEMETRY if SIGNS.search(text[:4000]) and "__global__" not in text else None):
        return kind
    if _SOURCE.search(text) and not _PTX_START.match(text):
        return SOURCE
    return PTX if _PTX.search(text) else SOURCE if path.suffix in _SOURCE_SUFFIXES else NCU


def ncu_report_suffix(stream: Stream) -> str | None:
    """The file suffix under which NVIDIA's readers open this binary report, or None if it is no such report."""
    if stream.head.startswith(b"NVR") and b"\0" in stream.head[:16]:
        return ".ncu-rep"
    if stream.head.startswith(ZSTD_MAGIC) and stream.name.endswith(".ncu-repz"):
        return ".ncu-repz"
    return None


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
    code = "\n".join(lines) + "\n"
    # In Shift JIS, GBK and Big5, the second byte of a character can be a backslash, which would join two lines.
    if "\ufffd" in code and (found := _BACKSLASH_AFTER_NON_ASCII.search(code)):
        line_number = code.count("\n", 0, found.start()) + 1
        raise FrxError(f"{stream.name} is not UTF-8, and line {line_number} depends on its encoding; save it as UTF-8")
    return code


def ptx_target(text: str) -> str | None:
    """The compute capability that PTX was made for."""
    found = re.search(r"^[ \t]*+\.target\s+sm_(\d{1,2})(\d)", text, re.MULTILINE)
    return f"{found[1]}.{found[2]}" if found else None


def is_saved_report(path: Path) -> bool:
    """Whether a file starts as the output of `frx analyze --json` does."""
    if not path.is_file():
        return False
    with open_stream(path) as stream:
        return not ncu_report_suffix(stream) and bool(_REPORT.match(stream.head_text(200)))


def is_profile(stream: Stream) -> bool:
    return bool(ncu_report_suffix(stream) or stream.looks_binary or _PROFILE.search(stream.head_text()))
