"""Numbers as any locale writes them. What one cell leaves open, the whole file decides."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SPACES = " \u00a0\u202f\u2009'\u2019\ufffd"  # U+FFFD: a Latin-1 no-break space, read as UTF-8
_SPACED = re.compile(rf"[-+]?[0-9]{{1,3}}([{_SPACES}][0-9]{{3}})+([.,][0-9]+)?")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # 65.536: a thousand times more in German
_DECIMAL = re.compile(r"[-+]?([0-9]+|(?=[.,]))(?:([.,])[0-9]+)?([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])(?:[0-9]{2,3}\1)*[0-9]{3}((?!\1)[.,][0-9]+)?")
# A column of these alone can go to float() as it is, once its commas are dropped.
_ENGLISH = re.compile(r"(?:(?:[0-9]++|[1-9][0-9]{0,2}(?:,[0-9]{3})++)(?:\.[0-9]++)?+\n)*+")


@dataclass(frozen=True)
class Locale:
    """`group` is the mark that separates thousands in a cell such as 1,234 or 1.234; empty if neither does."""

    group: str = ","

    def number(self, cell: str) -> float:
        """Return the cell's value, or NaN if it is not a number."""
        text = cell.strip()
        if _SPACED.fullmatch(text):
            text = re.sub(f"[{_SPACES}]", "", text)
        elif either := _EITHER.fullmatch(text):
            text = text.replace(self.group, "") if either[1] == self.group else text
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        elif not _DECIMAL.fullmatch(text):
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            return math.nan
        return value if math.isfinite(value) else math.nan

    def numbers(self, cells: Sequence[str]) -> NDArray[np.float64]:
        joined = "\n".join(cells) + "\n"
        if self.group == "," and _ENGLISH.fullmatch(joined) and joined.count("\n") == len(cells):
            values = np.array(joined.replace(",", "").split(), dtype=float)
            return np.where(np.isfinite(values), values, np.nan)
        parsed = {cell: self.number(cell) for cell in set(cells)}
        return np.array([parsed[cell] for cell in cells], dtype=float)


def decide_locale(cells: Iterable[str], semicolons: bool = False) -> Locale:
    """Vote on the cells that can be read in one way only."""
    groups = {",": 0, ".": 0, "": 0}
    comma_decimals = dot_decimals = 0
    for text in map(str.strip, cells):
        if _EITHER.fullmatch(text):
            continue
        if _SPACED.fullmatch(text):
            groups[""] += 1
        elif grouped := _GROUPED.fullmatch(text):
            groups[grouped[1]] += 1
        elif decimal := _DECIMAL.fullmatch(text):
            comma_decimals += decimal[2] == ","
            dot_decimals += decimal[2] == "."
    if any(groups.values()):
        return Locale(max(groups, key=groups.__getitem__))
    # ncu writes some dot decimals in every locale, so a decimal comma weighs more than they do.
    return Locale("." if 20 * comma_decimals > dot_decimals or (semicolons and not dot_decimals) else ",")
