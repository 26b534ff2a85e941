"""Find where each table starts, among ncu's log lines and the program's own output."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator

from msgspec import Struct

from frx.errors import FrxError
from frx.sources.ncu.log import NcuLog
from frx.sources.stream import MAX_LINE, Stream

MAX_PREAMBLE = 256 << 20
METRIC_NAME = re.compile(r"((?=[\w.:]*?[a-z0-9]__[\w.])[\w.:]++|memory_\w++)(?: \[(.*)\])?")
# The line that opens a launch in console text, in its four layouts.
CONSOLE_LAUNCH = re.compile(r", (?:Context \d+, Stream \d+|Device \d+, (?:CC [\d.]+, Invocations \d+|\d+ invocations))")

_MAX_HEADER = 1 << 20
_MAX_CONTINUATIONS = 40
_GLUED_HEADER = re.compile(r'"(?:ID|Process ID)","(?:Process|Kernel)')
_GLUED_SOURCE_TITLE = re.compile(r'"(?:Kernel Name|File Path)","')
_TRANSPOSED = re.compile(r'"?(?:ID"?([,;\t])"?[0-9]+"?(?:\1|$)|(?:Function|Demangled) Name"?([,;\t]))')
_CLUES = re.compile(r"__|Name|File Path|Address|ID|, Context |nvocations")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class TableStart(Struct, frozen=True):
    """The first line of a table."""

    dialect: str
    line: str
    delimiter: str = ","

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in split_row(self.line, self.delimiter)]


def split_row(line: str, delimiter: str) -> list[str]:
    if delimiter == "," and line.startswith('"') and line.endswith('"'):
        cells = line[1:-1].split('","')
        if line.count('"') == 2 * len(cells):  # no quote within a cell, so the split is exact
            return cells
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:
        return []


class Cursor:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.lines = stream.lines()
        self.log = NcuLog()
        self.tables = 0
        self._next: TableStart | None = None

    def starts(self) -> Iterator[TableStart]:
        """Yield each table's start. Its reader consumes `lines`, and stops when `ends_table` says so."""
        while start := self._next or self._seek_table():
            self._next = None
            self.tables += 1
            yield start

    def _seek_table(self) -> TableStart | None:
        for line in self.lines:
            if line and self.ends_table(line):
                break
            if not self.tables and self.stream.characters > MAX_PREAMBLE:
                raise FrxError(f"{self.stream.name} has no Nsight Compute table in its first {MAX_PREAMBLE >> 20} MiB")
        return self._next

    def ends_table(self, line: str) -> bool:
        """Look at a line that is not a row of the current table. Return whether another table starts with it."""
        if len(line) > _MAX_HEADER and not CONSOLE_LAUNCH.search(line[-200:]):
            line = line[-_MAX_HEADER:]
        self._next = _start(line.lstrip("\ufeff")) if _CLUES.search(line) else None
        if not self._next:
            self.log.take(line)
        return self._next is not None

    def whole_row(self, line: str) -> str:
        """Return a row with its further lines, if a quoted cell of it holds line breaks."""
        for _ in range(_MAX_CONTINUATIONS):
            if line.count('"') % 2 == 0 or (more := next(self.lines, None)) is None:
                break
            line += "\n" + more
        return line


def _start(line: str) -> TableStart | None:
    if CONSOLE_LAUNCH.search(line[-200:]) and not line.startswith('"'):
        return TableStart("console", line)
    if transposed := _TRANSPOSED.match(line):
        return TableStart("transposed", line, transposed[1] or transposed[2])
    for candidate in filter(None, (_glued_header(line), line)):
        for delimiter in ",;\t":
            if delimiter in candidate and (dialect := _dialect(TableStart("", candidate, delimiter).cells)):
                return TableStart(dialect, candidate, delimiter)
    return None


def _glued_header(line: str) -> str | None:
    """Return a header that follows a program's output which lacked its final newline."""
    headers = [_GLUED_HEADER.search(line), _GLUED_SOURCE_TITLE.search(line, line.rfind('"Metric Name"') + 1)]
    start = min((found.start() for found in headers if found), default=0)
    return line[start:] if start and line[start - 1] != "," else None


def _dialect(cells: list[str]) -> str | None:
    filled = [cell for cell in cells if cell]
    if "Metric Name" in cells and ("Metric Value" in cells or "Average" in cells):
        return "tall"
    metrics = sum(bool(METRIC_NAME.fullmatch(cell)) for cell in filled)
    if metrics and ("Kernel Name" in cells or (metrics > 1 and 2 * metrics >= len(filled))):
        return "wide"
    if len(filled) == 2 and filled[0] in ("Kernel Name", "File Path", "File Name"):
        return "source"
    return "source" if {"Address", "Source"} <= set(cells) and len(filled) > 2 else None
