"""Collect rows from all sources, and freeze them into one table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from frx.expr.evaluate import missing
from frx.table.observations import Key, Rows
from frx.table.scopes import Layout
from frx.table.table import Array, Column, FactTable, blank, dtype_of


class TableBuilder:
    def __init__(self, layout: Layout, unit_of: Callable[[str, str], str]) -> None:
        """`unit_of` takes a fact's name and the scope that it is given for."""
        self._layout = layout
        self._unit_of = unit_of
        self._labels: dict[str, list[str]] = {scope: [] for scope in layout.scopes}
        self._parents: dict[str, list[int]] = {scope: [] for scope in layout.scopes}
        self._row_by_key: dict[str, dict[Key, int]] = {scope: {} for scope in layout.scopes}
        self._pieces: dict[str, list[tuple[Array, Column]]] = defaultdict(list)  # by fact: rows, and their values

    def size(self, scope: str) -> int:
        return len(self._labels[scope])

    def add(self, rows: Rows) -> None:
        positions = self._place(rows)
        for name, column in self._columns_of(rows).items():
            self._pieces[name].append((positions, column))

    def freeze(self, layers: Iterable[str], reasons: Mapping[str, str]) -> FactTable:
        parents = {scope: _read_only(np.array(rows, dtype=np.intp)) for scope, rows in self._parents.items()}
        return FactTable(
            layout=self._layout,
            entities=MappingProxyType({scope: tuple(labels) for scope, labels in self._labels.items()}),
            parents=MappingProxyType(parents),
            columns=MappingProxyType({name: self._joined(pieces) for name, pieces in self._pieces.items()}),
            layers=frozenset(layers),
            reasons=MappingProxyType(dict(reasons)),
        )

    def _place(self, rows: Rows) -> Array:
        """Add the rows that are new, and return the position of each."""
        labels = self._labels[rows.scope]
        parents = self._parent_rows(rows)
        if rows.keys is None:
            labels.extend(rows.labels)
            self._parents[rows.scope].extend(parents)
            return np.arange(len(labels) - len(rows.labels), len(labels))
        row_by_key = self._row_by_key[rows.scope]
        for key, label, parent in zip(rows.keys, rows.labels, parents, strict=True):
            if key not in row_by_key:
                row_by_key[key] = len(labels)
                labels.append(label)
                self._parents[rows.scope].append(parent)
        return np.array([row_by_key[key] for key in rows.keys], dtype=np.intp)

    def _parent_rows(self, rows: Rows) -> list[int]:
        parent_scope = self._layout.scopes[rows.scope].parent
        if rows.parents is None or parent_scope is None:
            return [0] * len(rows.labels)
        row_by_key = self._row_by_key[parent_scope]
        return [row_by_key[key] for key in rows.parents]

    def _columns_of(self, rows: Rows) -> dict[str, Column]:
        columns = dict(rows.columns)
        for name in dict.fromkeys(name for row in rows.values for name in row):
            unit = self._unit_of(name, rows.scope)
            values: Array = np.array([row.get(name) for row in rows.values], dtype=dtype_of(unit))
            columns[name] = Column(rows.scope, values, unit, rows.layer, (rows.layer,))
        return columns

    def _joined(self, pieces: Sequence[tuple[Array, Column]]) -> Column:
        """Lay the pieces of a column over each other. Its layer is that of the first."""
        first = pieces[0][1]
        values = blank(self.size(first.scope), first.unit)
        origin_index = np.zeros(len(values), dtype=np.int32)
        origins: tuple[str, ...] = ()
        for positions, piece in pieces:
            known = ~missing(piece.values)
            values[positions[known]] = piece.values[known]
            own_index = 0 if piece.origin_index is None else piece.origin_index[known]
            origin_index[positions[known]] = len(origins) + own_index
            origins += piece.origins
        return Column(first.scope, _read_only(values), first.unit, first.layer, origins, _read_only(origin_index))


def _read_only(values: Array) -> Array:
    values.setflags(write=False)
    return values
