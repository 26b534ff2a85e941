"""From a sheet's text to facts: numbers by the file's locale, in the facts' units, and none that is impossible."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from frx.expr.evaluate import missing
from frx.rulebook.model import Fact
from frx.sources.ncu.numbers import Locale, decide_locale
from frx.sources.ncu.profile import LAYER, Profile, SassInstruction
from frx.sources.ncu.sheet import Cells, Sheet
from frx.sources.ncu.units import unit_scale
from frx.table.table import Array, Column, Note, blank

# Parts of one ratio are counted in different replay passes, so ncu does print a little over 100%.
_RATIO_SLACK = 1.25
_LARGEST = 1e30  # products of two such values still fit a float
_INSTANCES = re.compile(r" (?:\{\d++\}$|\()")
_ABSENT = re.compile(r"(\(!\) *+)?(n/a|-?nan|-?inf|no data|)", re.IGNORECASE)
_OPCODE = re.compile(r"(?:@!?\w++\s++)?([A-Z][A-Z0-9_]*)")
_LINE_PLACE = {"line.address": "address", "line.sass": "sass", "line.file": "file", "line.text": "text"}


def to_profile(sheet: Sheet) -> Profile:
    return _Converter(sheet).run()


class _Converter:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._locale = decide_locale(sheet.number_samples(), sheet.semicolons) if sheet.localized else Locale()
        self._profile = Profile(sheet.launches, listings=sheet.listings, notes=sheet.notes)
        self._complaints: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def run(self) -> Profile:
        instructions = [instruction for listing in self._sheet.listings for instruction in listing.instructions]
        by_fact = defaultdict(list)
        for cells in (*self._sheet.columns(), *self._line_columns()):
            for feed in cells.feeds:
                by_fact[feed.fact.name].append((feed, cells))
        for sources in by_fact.values():
            sources.sort(key=lambda source: source[0].rank)
            fact = sources[0][0].fact
            size = len(instructions) if fact.scope == "line" else len(self._sheet.launches)
            self._fill(fact, [cells for _, cells in sources], size)
        if instructions:
            self._line_places(instructions)
        for (note_id, problem), names in self._complaints.items():
            listed = ", ".join(list(names)[:3])
            if len(names) > 3:
                listed += f" and {len(names) - 3} more"
            self._profile.notes.append(Note(note_id, f"{self._sheet.name} {problem}; taken as not measured: {listed}."))
        return self._profile

    def _line_columns(self) -> Iterator[Cells]:
        first = 0
        columns: dict[str, Cells] = {}
        for listing in self._sheet.listings:
            rows = range(first, first + len(listing.instructions))
            for at, title in enumerate(listing.header):
                if feeds := self._sheet.aliases.line_columns.get(title):
                    column = columns.setdefault(title, Cells(title, "", feeds))
                    column.extend(rows, [instruction.cells[at] for instruction in listing.instructions])
            first = rows.stop
        yield from columns.values()

    def _line_places(self, instructions: list[SassInstruction]) -> None:
        texts = {name: [getattr(item, field) for item in instructions] for name, field in _LINE_PLACE.items()}
        texts["line.opcode"] = [found[1] if (found := _OPCODE.match(item.sass)) else None for item in instructions]
        for name, values in texts.items():
            self._profile.columns[name] = Column(
                "line", np.array(values, dtype=object), "text", LAYER, ("source page",)
            )
        numbers = np.array([item.line for item in instructions], dtype=float)
        self._profile.columns["line.number"] = Column("line", numbers, "count", LAYER, ("source page",))

    def _fill(self, fact: Fact, sources: list[Cells], size: int) -> None:
        values = blank(size, fact.unit)
        origin = np.zeros(size, dtype=np.int32)
        for number, cells in enumerate(sources):
            read = self._texts(cells) if fact.unit == "text" else self._numbers(fact, cells)
            if read is not None:
                rows = np.array(cells.rows, dtype=np.intp)
                usable = missing(values[rows]) & ~missing(read)
                values[rows[usable]] = read[usable]
                origin[rows[usable]] = number
        scope = "line" if fact.scope == "line" else "launch"
        self._profile.columns[fact.name] = Column(
            scope, values, fact.unit, LAYER, tuple(cells.name for cells in sources), origin
        )

    def _texts(self, cells: Cells) -> Array:
        texts = cells.texts()
        cleaned = {
            text: None if _ABSENT.fullmatch(text.strip()) or text == "-" else text.strip() for text in set(texts)
        }
        return np.array([cleaned[text] for text in texts], dtype=object)

    def _numbers(self, fact: Fact, cells: Cells) -> Array | None:
        unit = cells.unit.strip().removeprefix("-")
        scale = fact.ncu.scale if fact.ncu.scale != 1 and not unit else unit_scale(unit, cells.name, fact.unit)
        if scale is None:
            # One label names several metrics and its unit tells them apart. A metric's name is unambiguous.
            if "__" in cells.name or not unit:
                self._complain(fact, cells, "unknown_unit", "gives no unit, or an unknown one, for some metrics")
            return None
        texts = cells.texts()
        locale = self._locale if cells.localized else Locale()
        if fact.ncu.instances:
            return np.array([_instance_sum(text, fact.ncu.instances, locale) for text in texts])
        values = locale.numbers(texts)
        for at in np.flatnonzero(np.isnan(values)):
            values[at] = locale.number(_INSTANCES.split(texts[at], 1)[0])
            if math.isnan(values[at]) and texts[at].strip() not in ("", "-"):
                problem = "has n/a or nan" if _ABSENT.fullmatch(texts[at].strip()) else "has cells that are not numbers"
                self._complain(fact, cells, "unmeasured_values", f"{problem} for some metrics")
        return self._possible(fact, cells, values * scale)

    def _possible(self, fact: Fact, cells: Cells, values: Array) -> Array:
        is_ratio = fact.unit == "ratio"
        highest = fact.maximum
        if highest is None:
            highest = _RATIO_SLACK if is_ratio else _LARGEST
        impossible = (values < (fact.minimum or 0)) | (values > highest)
        if impossible.any():
            self._complain(fact, cells, "impossible_values", "has impossible values")
        return np.where(impossible, np.nan, np.minimum(values, 1.0) if is_ratio else values)

    def _complain(self, fact: Fact, cells: Cells, note_id: str, problem: str) -> None:
        self._complaints[note_id, problem][cells.name] = None
        self._profile.reasons[fact.name] = f"the input {problem.removesuffix(' for some metrics')} for {cells.name}"


def _instance_sum(cell: str, wanted: tuple[str, ...], locale: Locale) -> float:
    """Return the sum of some instances of a cell such as `19 (MOV: 10; IADD3: 9)`.

    An instance that is left out ran zero times, if those listed add up to the total.
    """
    total, _, listed = cell.partition(" (")
    counts = {
        name: locale.number(count)
        for name, _, count in (part.partition(": ") for part in listed.rstrip(")").split("; "))
    }
    if not math.isclose(sum(counts.values()), locale.number(total), rel_tol=1e-3):
        return math.nan
    return sum(count for name, count in counts.items() if name in wanted)
