"""CSV exports, in which no cell can act as a spreadsheet formula."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from frx.render.formats import printable
from frx.report.annotations import AnnotatedLaunch

_FORMULA = re.compile(r"\s*[=+@-]")
_HARMLESS = re.compile(r"-|[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")


def inert(cell: object) -> str:
    """Return a cell's text, after an apostrophe if a spreadsheet would take it for a formula."""
    if cell is None:
        return ""
    text = printable(f"{cell:.12g}" if isinstance(cell, float) else str(cell))
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(file: IO[str], rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)


def annotation_rows(launches: Sequence[AnnotatedLaunch]) -> Iterator[Sequence[object]]:
    counters = list(dict.fromkeys(title for launch in launches for title in launch.header))
    yield [
        "#",
        "Warning Type",
        "Warning Info",
        "Address",
        "SASS",
        "Kernel",
        "Launch",
        "File",
        "Line",
        "Source",
        *counters,
    ]
    for launch in launches:
        for line in launch.lines:
            item = line.instruction
            cells = dict(zip(launch.header, line.instruction.cells, strict=False))
            lead = [line.number, ", ".join(line.kinds), " ".join(line.messages), item.address, item.sass]
            yield [*lead, launch.kernel, launch.id, item.file, item.line, item.text, *map(cells.get, counters)]
