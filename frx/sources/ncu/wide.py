"""The raw page as CSV, and the GUI's transposed export of it: one launch per row, or per column."""

from __future__ import annotations

import re
from operator import itemgetter

from frx.sources.ncu.cursor import METRIC_NAME, Cursor, Start, split_row
from frx.sources.ncu.sheet import Sheet

_BATCH = 256
_NAME_AND_UNIT = re.compile(r"(.*?) \[(.*)\]")
_NUMERIC = re.compile(r"\s*[-+]?[0-9](?!/)")  # 1/ns is a unit


def _name_and_unit(title: str) -> tuple[str, str]:
    both = _NAME_AND_UNIT.fullmatch(title)
    return (both[1], both[2]) if both else (title, "")


def read_wide(start: Start, cursor: Cursor, sheet: Sheet) -> None:
    titles = start.cells
    while not titles[-1]:
        titles.pop()
    names, units = map(list, zip(*map(_name_and_unit, titles), strict=True))
    metrics = [at for at, title in enumerate(titles) if METRIC_NAME.fullmatch(title)]
    identity = sorted(set(range(len(titles))) - set(metrics))
    wanted = [at for at, name in enumerate(names) if sheet.aliases.of_metric(name) and name not in sheet.aliases.fields]
    pick = itemgetter(0, 0, *wanted)  # always a tuple, however few are wanted
    id_at = names.index("ID") if "ID" in names else None
    batch: list[tuple[str, ...]] = []
    first_row = len(sheet.launches)
    damaged, whole = 0, True

    def flush() -> None:
        rows = range(len(sheet.launches) - len(batch), len(sheet.launches))
        for at, cells in zip(wanted, list(zip(*batch, strict=True))[2:], strict=False):
            if column := sheet.column(names[at], units[at]):
                column.extend(rows, cells)
        batch.clear()

    for line in cursor.lines:
        cells = split_row(line, start.delimiter)
        numbered = id_at is not None and id_at < len(cells) and cells[id_at].strip().removesuffix(".0").isdecimal()
        like_row = numbered and start.delimiter in line and (line.startswith('"') or len(cells) > len(identity))
        if like_row and len(cells) < len(titles):
            line = cursor.whole_row(line)
            cells = split_row(line, start.delimiter)
        complete = len(cells) >= len(titles) and not any(cells[len(titles) :])
        complete = complete and (line.endswith('"') or line.count('"') % 2 == 0)
        if complete and (numbered or (id_at is None and any(_NUMERIC.match(cells[at]) for at in metrics))):
            whole = True
        elif complete and len(sheet.launches) == first_row and not any(METRIC_NAME.fullmatch(c) for c in cells):
            if not any(_NUMERIC.match(cells[at]) for at in metrics):
                units = [cell.strip() or unit for cell, unit in zip(cells, units, strict=False)]
            continue
        elif cursor.stream.ends_mid_line and (like_row or line.startswith('"') or len(cells) > 2):
            whole = False
            if len(cells) <= max([*identity[:5], metrics[0]]) + 1 or (id_at is not None and not numbered):
                continue
            cells = cells[:-1] + [""] * len(titles)  # the cell in which the file ends may be half a number
        elif like_row:
            damaged += 1
            continue
        elif cursor.ends_table(line):
            break
        else:
            continue
        if len(sheet.launches) < first_row + 2:
            sheet.witness([cells[at] for at in metrics])
        sheet.add_launch({names[at]: cells[at] for at in identity})
        batch.append(pick(cells))
        if len(batch) == _BATCH:
            flush()
    flush()
    if not whole:
        sheet.note_truncated()
    if damaged:
        sheet.note("damaged_rows", f"has {damaged} damaged row(s), whose launches were skipped.")


def read_transposed(start: Start, cursor: Cursor, sheet: Sheet) -> None:
    rows = [start.cells]
    while not rows[0][-1]:
        rows[0].pop()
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
