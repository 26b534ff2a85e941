"""The cells of one ncu file that some fact wants, still as text, whatever dialect they came in."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from frx.kernel_names import demangled
from frx.sources.ncu.aliases import Aliases, Feeds
from frx.sources.ncu.profile import Launch, Listing, SassInstruction
from frx.table.table import Note

UNNAMED = "(unnamed kernel)"
_SAMPLE = 4000
_PACK = 512
_SEPARATOR = "\x1f"
_DIMENSIONS = re.compile(r"\(? *+([0-9]{1,10}) *+, *+([0-9]{1,10}) *+, *+([0-9]{1,10}) *+\)?")
_NAME_FIELDS = ("Kernel Name", "Demangled Name", "Function Name", "Mangled Name")


@lru_cache(maxsize=1024)
def _shape(cell: str) -> tuple[int, int, int] | None:
    found = _DIMENSIONS.fullmatch(cell)
    return (int(found[1]), int(found[2]), int(found[3])) if found and min(map(int, found.groups())) else None


class Cells:
    """One column. Cells are packed into long strings, since a million short ones would cost 60 MB."""

    def __init__(self, name: str, unit: str, feeds: Feeds, localized: bool = True) -> None:
        self.name = name
        self.unit = unit
        self.feeds = feeds
        self.localized = localized
        self.rows = array("l")
        self._packed: list[str] = []
        self._loose: list[str] = []

    def add(self, row: int, cell: str) -> None:
        self.rows.append(row)
        self._loose.append(cell)
        if len(self._loose) >= _PACK:
            self._pack()

    def extend(self, rows: Sequence[int], cells: Sequence[str]) -> None:
        self.rows.extend(rows)
        self._loose.extend(cells)
        self._pack()

    def _pack(self) -> None:
        if self._loose:
            packed = _SEPARATOR.join(self._loose)
            if packed.count(_SEPARATOR) >= len(self._loose):
                packed = _SEPARATOR.join(cell.replace(_SEPARATOR, " ") for cell in self._loose)
            self._packed.append(packed)
            self._loose = []

    def texts(self) -> list[str]:
        self._pack()
        return [cell for packed in self._packed for cell in packed.split(_SEPARATOR)]

    def sample(self) -> list[str]:
        return (self._packed[0].split(_SEPARATOR) if self._packed else self._loose)[:40]


@dataclass
class Sheet:
    name: str
    aliases: Aliases
    launches: list[Launch] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    semicolons: bool = False
    localized: bool = True
    _columns: dict[tuple[str, str, str], Cells | None] = field(default_factory=dict)
    _sample: list[str] = field(default_factory=list)

    def add_launch(self, fields: Mapping[str, str]) -> int:
        """Start a launch from its identity columns, and return its row."""
        row = len(self.launches)
        kernel = next((fields[key] for key in _NAME_FIELDS if fields.get(key, "").strip()), UNNAMED)
        kernel = kernel.replace("\xa0", " ").strip()  # as text that is pasted from a web page has it
        grid, block = (_shape(fields.get(name, "")) for name in ("Grid Size", "Block Size"))
        self.launches.append(Launch(fields.get("ID", ""), demangled(kernel), fields.get("Process ID", ""), grid, block))
        for name, feeds in self.aliases.fields.items():
            if cell := fields.get(name):
                key = ("field", name, "")
                column = self._columns.get(key) or Cells(name, "", feeds)
                self._columns[key] = column
                shape = _shape(cell)
                column.add(row, str(math.prod(shape)) if shape else cell)
        return row

    def column(self, name: str, unit: str, section: str = "") -> Cells | None:
        """Return the column for a metric or label, or None if no fact wants it."""
        key = (section, name, unit)
        if key not in self._columns:
            feeds = self.aliases.of_metric(name, section)
            self._columns[key] = Cells(name, unit, feeds) if feeds else None
        return self._columns[key]

    def add(self, row: int, name: str, unit: str, cell: str, section: str = "") -> None:
        if column := self.column(name, unit, section):
            column.add(row, cell)
        else:
            self.sample_numbers([cell])

    def add_prose(self, row: int, rule: str, text: str) -> None:
        """Take the figures that ncu's rules quote. A details page has some counters nowhere else."""
        for prose, pattern, feed in self.aliases.prose(rule):
            if found := pattern.search(text):
                key = ("prose", feed.fact.name, prose.pattern)
                if not (column := self._columns.get(key)):
                    name = f"text of ncu's {prose.rule} rule"
                    column = self._columns[key] = Cells(name, prose.unit, (feed,), localized=False)
                column.add(row, found[1])

    def add_listing(self, row: int, header: Sequence[str], instructions: Sequence[SassInstruction]) -> None:
        self.listings.append(Listing(row, tuple(header), tuple(instructions)))

    def sample_numbers(self, cells: Sequence[str]) -> None:
        """Keep some cells that no fact wants, as evidence of how the file writes numbers."""
        if len(self._sample) < _SAMPLE:
            self._sample += [cell for cell in cells if len(cell) < 40]

    def note(self, note_id: str, message: str) -> None:
        if (note := Note(note_id, f"{self.name} {message}")) not in self.notes:
            self.notes.append(note)

    def note_averaged(self) -> None:
        self.note("averaged_input", "is a summary, so each kernel is judged on its averages, not launch by launch.")

    def note_truncated(self) -> None:
        self.note("truncated_input", "is truncated: its last launch is incomplete, and later ones may be lost.")

    def columns(self) -> list[Cells]:
        return [column for column in self._columns.values() if column]

    def number_samples(self) -> Iterator[str]:
        yield from self._sample
        for column in self.columns():
            # The compute capability keeps its dot in every locale, and is text to frx.
            if column.localized and column.feeds[0].fact.unit != "text":
                yield from column.sample()
        for listing in self.listings[:4]:
            for instruction in listing.instructions[:100]:
                yield from instruction.cells
