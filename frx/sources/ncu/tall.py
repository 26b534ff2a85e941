"""The details page as CSV, and its per-kernel summary: one metric per row."""

from __future__ import annotations

from collections import Counter

from frx.sources.ncu.cursor import Cursor, Start, split_row
from frx.sources.ncu.sheet import Cells, Sheet

_VALUE_COLUMNS = {"Metric Value", "Minimum", "Maximum", "Average"}
_METRIC_COLUMNS = {"Section Name", "Body Item Label", "Metric Name", "Metric Unit", *_VALUE_COLUMNS}
_RULE_COLUMNS = {"Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup"}


def read_tall(start: Start, cursor: Cursor, sheet: Sheet) -> None:
    _TallTable(start, cursor, sheet).read()


class _TallTable:
    def __init__(self, start: Start, cursor: Cursor, sheet: Sheet) -> None:
        self._cursor, self._sheet, self._delimiter = cursor, sheet, start.delimiter
        self._header = header = start.cells
        self._at = {name: header.index(name) for name in header}
        self._value_at = self._at["Metric Value" if "Metric Value" in header else "Average"]
        self._identity = [at for at, name in enumerate(header) if name and name not in _METRIC_COLUMNS | _RULE_COLUMNS]
        named = [at for at, name in enumerate(header) if name in ("ID", "Process ID", "Host Name", "Kernel Name")]
        self._key = named if "ID" in header else self._identity
        # A whole row reaches this far. It may stop short of the rules' columns, and of any that a user added.
        self._width = max(at for at, name in enumerate(header) if name in {*_METRIC_COLUMNS, "ID", "Kernel Name"}) + 1
        self._rows: dict[tuple[str, ...], int] = {}
        self._seen: dict[int, set[tuple[str, ...]]] = {}
        self._counts: Counter[int] = Counter()
        self._damaged = 0
        # ncu repeats the identity cells, most of each row's bytes, at the start of every row of a launch.
        self._repeats_prefix = (
            "ID" in header
            and start.line.startswith('"')
            and self._delimiter == ","
            and self._identity == list(range(len(self._identity)))
            and self._value_at == self._width - 1
        )
        if "Average" in header:
            sheet.note(
                "averaged_input", "is a summary, so each kernel is judged on its averages, not launch by launch."
            )

    def read(self) -> None:
        """Rows that start like the one before, and name a metric met before, skip the CSV parser."""
        known: dict[str, Cells | None] = {}
        prefix, size, row, count, whole = "\n", 0, -1, 0, True
        for line in self._cursor.lines:
            same_launch = line.startswith(prefix)
            if same_launch:
                metric, _, value = line[size:].rpartition('","')
                value, closed, rest = value.partition('"')
                if metric in known and closed and rest in ("", ","):
                    count += 1
                    if column := known[metric]:
                        column.add(row, value)
                    continue
            self._counts[row] += count
            count = 0
            if same_launch:
                line = self._cursor.whole_row(line)
                cells = [""] * len(self._identity) + split_row(line[size:], ",")
            else:
                line = self._cursor.whole_row(line) if self._starts_like_row(line) else line
                cells = split_row(line, self._delimiter)
            if line.count('"') % 2 or not (len(cells) >= self._width and (same_launch or self._is_row(cells))):
                if same_launch or self._starts_like_row(line):
                    self._damaged, whole = self._damaged + 1, False
                elif self._cursor.ends_table(line):
                    break
                elif self._cursor.stream.ends_mid_line and line.startswith('"'):
                    self._damaged, whole = self._damaged + 1, False
                continue
            whole = True
            if not same_launch:
                row = self._launch_row(cells)
                prefix = self._prefix(cells, line)
                size = len(prefix)
            column = self._take(row, cells)
            if size > 1 and self._cell(cells, "Metric Name") and not any(cells[self._width :]):
                known[line[size:].rpartition('","')[0]] = column
        self._counts[row] += count
        self._finish(row, whole)

    def _cell(self, cells: list[str], name: str) -> str:
        at = self._at.get(name, len(cells))
        return cells[at].strip() if at < len(cells) else ""

    def _starts_like_row(self, line: str) -> bool:
        first = line.partition(self._delimiter)[0].strip('"')
        return self._header[0] in ("ID", "Process ID") and first.isdecimal() and line.startswith(f'"{first}",')

    def _is_row(self, cells: list[str]) -> bool:
        if self._cell(cells, "Metric Name") == "Metric Name" or len(cells) > len(self._header) + 1:
            return False
        if "ID" in self._at and not self._cell(cells, "ID")[:1].isdecimal():
            return False
        return bool(self._cell(cells, "Metric Name") or self._cell(cells, "Rule Name"))

    def _prefix(self, cells: list[str], line: str) -> str:
        if self._repeats_prefix:
            prefix = "".join('"' + cell.replace('"', '""') + '",' for cell in cells[: len(self._identity)])
            if line.startswith(prefix + '"'):
                return prefix
        return "\n"

    def _launch_row(self, cells: list[str]) -> int:
        cells = cells + [""] * (len(self._header) - len(cells))
        key = tuple(cells[at] for at in self._key)
        row = self._rows.get(key)
        metric = tuple(
            self._cell(cells, name) for name in ("Metric Name", "Section Name", "Body Item Label", "Metric Unit")
        )
        # With no ID, only a metric that comes round again shows that another launch has begun.
        if row is None or (metric[0] and metric in self._seen.get(row, ())):
            row = self._rows[key] = self._sheet.add_launch({self._header[at]: cells[at] for at in self._identity})
        if "ID" not in self._at:
            self._seen.setdefault(row, set()).add(metric)
        return row

    def _take(self, row: int, cells: list[str]) -> Cells | None:
        name = self._cell(cells, "Metric Name")
        if not name:
            self._sheet.add_prose(row, self._cell(cells, "Rule Name"), self._cell(cells, "Rule Description"))
            return None
        self._counts[row] += 1
        unit, section = self._cell(cells, "Metric Unit"), self._cell(cells, "Section Name")
        self._sheet.add(row, name, unit, cells[self._value_at], section)
        return self._sheet.column(name, unit, section)

    def _finish(self, last: int, ended_whole: bool) -> None:
        earlier = [count for row, count in self._counts.items() if row not in (last, -1)]
        if not ended_whole or (earlier and "ID" in self._at and self._counts[last] < min(earlier) - 2):
            self._sheet.note_truncated()
        if damaged := self._damaged - (not ended_whole):
            self._sheet.note("damaged_rows", f"has {damaged} damaged row(s), which were skipped.")
