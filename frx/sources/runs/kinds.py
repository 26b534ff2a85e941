"""Tell the files of a run apart."""

from __future__ import annotations

import re
from enum import Enum, auto

from frx.sources.head import Head

SQLITE_MAGIC = b"SQLite format 3"
_NSYS_REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
_BARE_TRACE = re.compile(r'\s*+\[\s*+\{[^\]]{0,20000}?"ph"')
_JSON_OBJECT = re.compile(r'\s*+\{\s*+"')
_TRACE_KEY = re.compile(r'"(traceEvents|deviceProperties|schemaVersion)"\s*+:')
_SUMMARY_KEY = re.compile('"(per_step|run_summary|step_count)"')
_TELEMETRY = re.compile(
    r'^[^\n]{0,400}?(?:^|[,;\t])[ "]{0,8}(?i:utilization\.gpu|memory\.used|power\.draw|temperature\.gpu)\b'
    r"|^# ?(?:Date ++Time ++)?gpu ++\w"
    r"|\A(?:[^\n]{0,200}[,\s])?\d{1,3} %, [^\n]{0,200}\d MiB",
    re.MULTILINE,
)
_TELEMETRY_HEAD = 4000


class FileKind(Enum):
    TRACE = auto()  # in Chrome's format, as PyTorch writes it
    NSYS = auto()
    TELEMETRY = auto()
    STEP_LOG = auto()
    SUMMARY = auto()
    METADATA = auto()


TIMELINE_KINDS = (FileKind.TRACE, FileKind.NSYS)


def kind_of(head: Head) -> FileKind | None:
    if head.data.startswith((SQLITE_MAGIC, _NSYS_REPORT_MAGIC)):
        return FileKind.NSYS
    kind = _json_kind(head.text)
    if kind == FileKind.TRACE:
        return kind
    if head.looks_binary:
        return None
    if kind is None and _TELEMETRY.search(head.text[:_TELEMETRY_HEAD]) and "__global__" not in head.text:
        return FileKind.TELEMETRY
    return kind


def _json_kind(text: str) -> FileKind | None:
    if _BARE_TRACE.match(text):
        return FileKind.TRACE
    if not _JSON_OBJECT.match(text):
        return None
    first_line = text.lstrip().partition("\n")[0]
    if '"event_type"' in first_line:
        return FileKind.STEP_LOG
    if _TRACE_KEY.search(text):
        return FileKind.TRACE
    if _SUMMARY_KEY.search(text):
        return FileKind.SUMMARY
    return FileKind.METADATA if '"exit_code"' in text else None
