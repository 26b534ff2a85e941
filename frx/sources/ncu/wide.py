"""The raw page as CSV, and the GUI's transposed export of it: one launch per row, or per column."""

from __future__ import annotations

import re
from operator import itemgetter

from frx.sources.ncu.cursor import METRIC_NAME, Cursor, TableStart, split_row
from frx.sources.ncu.sheet import Sheet

_BATCH = 256
_NUMERIC = re.compile(r"\s*+[-+]?[0-9](?!/)")  # 1/ns is a unit
_LEADING_IDENTITY = 5  # a cut row is worth keeping if it has these columns, which name its kernel


def _name_and_unit(title: str) -> tuple[str, str]:
    """Split a title such as `gpu__time_duration.sum [ns]`."""
    name, bracket, unit = title.partition(" [")
    return (name, unit[:-1]) if bracket and unit.endswith("]") else (title, "")


def _without_empty_end(cells: list[str]) -> list[str]:
    while not cells[-1]:
        cells.pop()
    return cells


def read_wide(start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
    _WideTable(start, cursor, sheet).read()


class _WideTable:
    def __init__(self, start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
        titles = _without_empty_end(start.cells)
        aliases = sheet.aliases
        self._cursor = cursor
        self._sheet = sheet
        self._delimiter = start.delimiter
        self._width = len(titles)
        self._names, self._units = map(list, zip(*map(_name_and_unit, titles), strict=True))
        # Positions of columns:
        self._metrics = [at for at, title in enumerate(titles) if METRIC_NAME.fullmatch(title)]
        self._identity = sorted(set(range(len(titles))) - set(self._metrics))
        self._wanted = [
            at for at, name in enumerate(self._names) if aliases.of_metric(name) and name not in aliases.fields
        ]
        self._id = self._names.index("ID") if "ID" in self._names else None

        self._pick_wanted = itemgetter(
            0, 0, *self._wanted
        )  # with two to spare it gives a tuple, however few are wanted
        self._batch: list[tuple[str, ...]] = []
        self._launches = 0
        self._damaged = 0
        self._is_last_row_whole = True

    def read(self) -> None:
        for line in self._cursor.lines:
            if not self._take_line(line):
                break
        self._flush()
        if not self._is_last_row_whole:
            self._sheet.note_truncated()
        if self._damaged:
            self._sheet.note("damaged_rows", f"has {self._damaged} damaged row(s), whose launches were skipped.")

    def _take_line(self, line: str) -> bool:
        """Return False if the line starts another table."""
        cells = split_row(line, self._delimiter)
        is_numbered = self._is_numbered(cells)
        is_meant_as_row = (
            is_numbered and self._delimiter in line and (line.startswith('"') or len(cells) > len(self._identity))
        )
        if is_meant_as_row and len(cells) < self._width:
            line = self._cursor.whole_row(line)
            cells = split_row(line, self._delimiter)
        is_complete = self._is_complete(line, cells)
        if is_complete and (is_numbered or (self._id is None and self._has_numbers(cells))):
            self._is_last_row_whole = True
            self._add_launch(cells)
        elif is_complete and not self._launches and not any(map(METRIC_NAME.fullmatch, cells)):
            self._take_units(cells)
        elif self._cursor.stream.ends_mid_line and (is_meant_as_row or line.startswith('"') or len(cells) > 2):
            self._take_cut_row(cells, is_numbered)
        elif is_meant_as_row:
            self._damaged += 1
        else:
            return not self._cursor.ends_table(line)
        return True

    def _is_numbered(self, cells: list[str]) -> bool:
        return self._id is not None and self._id < len(cells) and cells[self._id].strip().removesuffix(".0").isdecimal()

    def _is_complete(self, line: str, cells: list[str]) -> bool:
        fits_header = len(cells) >= self._width and not any(cells[self._width :])
        return fits_header and (line.endswith('"') or line.count('"') % 2 == 0)

    def _has_numbers(self, cells: list[str]) -> bool:
        return any(_NUMERIC.match(cells[at]) for at in self._metrics)

    def _take_units(self, cells: list[str]) -> None:
        if not self._has_numbers(cells):
            self._units = [cell.strip() or unit for cell, unit in zip(cells, self._units, strict=False)]

    def _take_cut_row(self, cells: list[str], is_numbered: bool) -> None:
        self._is_last_row_whole = False
        last_needed = max([*self._identity[:_LEADING_IDENTITY], self._metrics[0]])
        whole_cells = cells[:-1]  # the cell in which the file ends may be half a number
        if len(whole_cells) > last_needed and (is_numbered or self._id is None):
            self._add_launch(whole_cells + [""] * self._width)

    def _add_launch(self, cells: list[str]) -> None:
        if self._launches < 2:
            self._sheet.sample_numbers([cells[at] for at in self._metrics])
        self._launches += 1
        self._sheet.add_launch({self._names[at]: cells[at] for at in self._identity})
        self._batch.append(self._pick_wanted(cells))
        if len(self._batch) == _BATCH:
            self._flush()

    def _flush(self) -> None:
        rows = range(len(self._sheet.launches) - len(self._batch), len(self._sheet.launches))
        columns = list(zip(*self._batch, strict=True))[2:]
        for at, cells in zip(self._wanted, columns, strict=False):
            if column := self._sheet.column(self._names[at], self._units[at]):
                column.extend(rows, cells)
        self._batch.clear()


def read_transposed(start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
    rows = [_without_empty_end(start.cells)]
    for line in cursor.lines:
        if cursor.log.take(line):
            continue
        cells = split_row(line, start.delimiter)
        if len(cells) >= len(rows[0]) and line.count('"') % 2 == 0:
            rows.append(cells)
        elif cursor.stream.ends_mid_line:
            sheet.note_truncated()
    titles = [_name_and_unit(cells[0].strip()) for cells in rows]
    if not any(METRIC_NAME.fullmatch(name) for name, _ in titles):
        return
    for at in range(1, len(rows[0])):
        row = sheet.add_launch({name: cells[at] for (name, _), cells in zip(titles, rows, strict=True)})
        for (name, unit), cells in zip(titles, rows, strict=True):
            if METRIC_NAME.fullmatch(name):
                sheet.add(row, name, unit, cells[at])
