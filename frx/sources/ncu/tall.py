"""The details page as CSV, and its per-kernel summary: one metric per row."""

from __future__ import annotations

from collections import Counter

from frx.sources.ncu.cursor import Cursor, TableStart, split_row
from frx.sources.ncu.sheet import Cells, Sheet

_VALUE_COLUMNS = {"Metric Value", "Minimum", "Maximum", "Average"}
_METRIC_COLUMNS = {"Section Name", "Body Item Label", "Metric Name", "Metric Unit", *_VALUE_COLUMNS}
_RULE_COLUMNS = {"Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup"}
_NO_PREFIX = "\n"  # no line starts with it
_METRICS_THAT_MAY_DIFFER = 2  # between whole launches of one file


def read_tall(start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
    _TallTable(start, cursor, sheet).read()


class _TallTable:
    def __init__(self, start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
        header = start.cells
        self._cursor = cursor
        self._sheet = sheet
        self._delimiter = start.delimiter
        self._header = header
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
            sheet.note_averaged()
        self._row = -1  # of the launch that is being read
        self._prefix = _NO_PREFIX  # with which each of its rows starts
        self._known: dict[str, Cells | None] = {}  # columns, by the text between that prefix and the value
        self._is_last_row_whole = True

    def read(self) -> None:
        """Rows that start like the one before, and name a metric met before, skip the CSV parser."""
        known = self._known
        prefix = self._prefix
        row = self._row
        skipped_parser = 0
        for line in self._cursor.lines:
            is_same_launch = line.startswith(prefix)
            if is_same_launch:
                metric, _, value = line[len(prefix) :].rpartition('","')
                value, closed, rest = value.partition('"')
                if metric in known and closed and rest in ("", ","):
                    skipped_parser += 1
                    if column := known[metric]:
                        column.add(row, value)
                    continue
            self._counts[row] += skipped_parser
            skipped_parser = 0
            if not self._parse(line, is_same_launch):
                break
            prefix = self._prefix
            row = self._row
        self._counts[row] += skipped_parser
        self._finish()

    def _parse(self, line: str, is_same_launch: bool) -> bool:
        """Take a line through the CSV parser. Return False if it starts another table."""
        if is_same_launch or self._starts_like_row(line):
            line = self._cursor.whole_row(line)
        if is_same_launch:
            cells = [""] * len(self._identity) + split_row(line[len(self._prefix) :], ",")
        else:
            cells = split_row(line, self._delimiter)
        is_whole = line.count('"') % 2 == 0 and len(cells) >= self._width
        if not is_whole or not (is_same_launch or self._is_row(cells)):
            return self._pass_over(line, is_same_launch)
        self._is_last_row_whole = True
        if not is_same_launch:
            self._row = self._launch_row(cells)
            self._prefix = self._prefix_of(cells, line)
        column = self._take(self._row, cells)
        if self._prefix != _NO_PREFIX and self._cell(cells, "Metric Name") and not any(cells[self._width :]):
            self._known[line[len(self._prefix) :].rpartition('","')[0]] = column
        return True

    def _pass_over(self, line: str, is_same_launch: bool) -> bool:
        """Count a line that is no row as damage, if it was meant as one. Return False if it starts another table."""
        is_damaged = is_same_launch or self._starts_like_row(line)
        if not is_damaged:
            if self._cursor.ends_table(line):
                return False
            is_damaged = self._cursor.stream.ends_mid_line and line.startswith('"')
        if is_damaged:
            self._damaged += 1
            self._is_last_row_whole = False
        return True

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

    def _prefix_of(self, cells: list[str], line: str) -> str:
        if self._repeats_prefix:
            prefix = "".join('"' + cell.replace('"', '""') + '",' for cell in cells[: len(self._identity)])
            if line.startswith(prefix + '"'):
                return prefix
        return _NO_PREFIX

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
        unit = self._cell(cells, "Metric Unit")
        section = self._cell(cells, "Section Name")
        self._sheet.add(row, name, unit, cells[self._value_at], section)
        return self._sheet.column(name, unit, section)

    def _finish(self) -> None:
        earlier = [count for row, count in self._counts.items() if row not in (self._row, -1)]
        fewest = min(earlier, default=0) - _METRICS_THAT_MAY_DIFFER
        is_last_launch_short = "ID" in self._at and self._counts[self._row] < fewest
        if not self._is_last_row_whole or is_last_launch_short:
            self._sheet.note_truncated()
        damaged = self._damaged if self._is_last_row_whole else self._damaged - 1
        if damaged:
            self._sheet.note("damaged_rows", f"has {damaged} damaged row(s), which were skipped.")
