"""Facts, stored as one column per name and one row per entity of a scope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from frx.table.scopes import PARENT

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


@dataclass(frozen=True)
class Column:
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
    """One value as plain Python, with None for unknown."""
    value = values.item(row)
    return value if value == value else None


def blank(size: int, unit: str) -> Array:
    return np.full(size, None, dtype=object) if unit == "text" else np.full(size, np.nan)


@dataclass
class FactTable:
    entities: dict[str, Sequence[str]] = field(default_factory=lambda: {"run": ["run"]})
    columns: dict[str, Column] = field(default_factory=dict)
    layers: set[str] = field(default_factory=set)
    # Why a fact that the input mentions has no value. Any other missing fact was not collected.
    reasons: dict[str, str] = field(default_factory=dict)
    _parents: dict[str, Array] = field(default_factory=dict)

    def add_scope(self, scope: str, entities: Sequence[str], parents: Sequence[int] | Array) -> None:
        self.entities[scope] = entities
        self._parents[scope] = np.asarray(parents, dtype=np.intp)

    def grow(self, scope: str, entities: Sequence[str], parents: Sequence[int]) -> None:
        """Add rows, of which nothing is known yet."""
        self.add_scope(scope, [*self.entities.get(scope, ()), *entities], [*self._parents.get(scope, ()), *parents])
        for name, column in self.columns.items():
            if column.scope == scope:
                index = None if column.origin_index is None else np.pad(column.origin_index, (0, len(entities)))
                values = np.concatenate([column.values, blank(len(entities), column.unit)])
                self.columns[name] = replace(column, values=values, origin_index=index)

    def set_rows(
        self, rows: Sequence[Mapping[str, Value]], kinds: Mapping[str, tuple[str, str]], layer: str, first: int = 0
    ) -> None:
        """Fill rows from `first` on. `kinds` has each fact's scope and unit."""
        for name in dict.fromkeys(name for row in rows for name in row):
            scope, unit = kinds[name]
            column = self.columns.setdefault(name, Column(scope, blank(self.size(scope), unit), unit, layer, (layer,)))
            column.values[first : first + len(rows)] = np.array(
                [row.get(name) for row in rows], dtype=column.values.dtype
            )

    def size(self, scope: str) -> int:
        return len(self.entities.get(scope, ()))

    def owners(self, scope: str, outer: str) -> Array:
        """For each row of `scope`, the row of `outer` that contains it."""
        index: Array = np.arange(self.size(scope))
        while scope != outer and len(index):
            index, scope = self._parents[scope][index], PARENT[scope] or outer
        return index

    def flat(self) -> Iterator[tuple[str, str, str, Value, str, str, str]]:
        """Every known value, in the order of `FLAT_COLUMNS`."""
        for scope in PARENT:
            columns = sorted((name, column) for name, column in self.columns.items() if column.scope == scope)
            for row, entity in enumerate(self.entities.get(scope, ())):
                for name, column in columns:
                    if (value := cell(column.values, row)) is not None:
                        yield scope, entity, name, value, column.unit, column.layer, column.origin(row)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(list(self.flat()), columns=list(FLAT_COLUMNS))
