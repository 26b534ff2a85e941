"""Facts, stored as one column per name and one row per entity of a scope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from frx.table.scopes import Layout

if TYPE_CHECKING:
    import pandas as pd

Array = NDArray[Any]
Value = float | str | None
FLAT_COLUMNS = ("scope", "entity", "name", "value", "unit", "layer", "origin")


@dataclass(frozen=True)
class Note:
    """Something missing or doubtful that the reader of a report should know."""

    id: str
    message: str


class Column(Struct, frozen=True):
    """A fact's values. Unknown is NaN, or None in text. Row i came from `origins[origin_index[i]]`."""

    scope: str
    values: Array
    unit: str
    layer: str
    origins: tuple[str, ...]
    origin_index: Array | None = None

    def origin(self, row: int) -> str:
        return self.origins[0 if self.origin_index is None else self.origin_index[row]]


def cell(values: Array, row: int) -> Value:
    """Return one value as plain Python, with None for unknown."""
    value = values.item(row)
    return value if value == value else None


def dtype_of(unit: str) -> type:
    return object if unit == "text" else float


def blank(size: int, unit: str) -> Array:
    """Return a column of unknown values."""
    return np.full(size, None if unit == "text" else np.nan, dtype=dtype_of(unit))


class FactTable(Struct, frozen=True):
    """What the sources observed. `TableBuilder` makes it, and nothing can change it afterwards."""

    layout: Layout
    entities: Mapping[str, tuple[str, ...]]  # by scope: the label of each row
    parents: Mapping[str, Array]  # by scope: each row's row in the parent scope
    columns: Mapping[str, Column]
    layers: frozenset[str]
    reasons: Mapping[str, str]  # why a fact that the input mentions has no value. Any other was not collected

    def size(self, scope: str) -> int:
        return len(self.entities[scope])

    def owners(self, scope: str, outer: str) -> Array:
        """Return, for each row of `scope`, the row of `outer` that contains it."""
        lineage = self.layout.lineage(scope)
        rows: Array = np.arange(self.size(scope))
        for step in lineage[: lineage.index(outer)]:
            rows = self.parents[step][rows]
        return rows

    def flat(self) -> Iterator[tuple[str, str, str, Value, str, str, str]]:
        """Yield every known value, in the order of `FLAT_COLUMNS`."""
        for scope, entities in self.entities.items():
            columns = sorted((name, column) for name, column in self.columns.items() if column.scope == scope)
            for row, entity in enumerate(entities):
                for name, column in columns:
                    if (value := cell(column.values, row)) is not None:
                        yield scope, entity, name, value, column.unit, column.layer, column.origin(row)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(list(self.flat()), columns=list(FLAT_COLUMNS))
