"""A fact table seen through a rulebook: derived facts appear when they are first asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frx.engine.gpu import Gpu
from frx.expr.evaluate import evaluate, missing, typed, unknown_names
from frx.expr.syntax import Expression
from frx.rulebook.model import LIMIT_PREFIX, Fact, NcuAliases, Rulebook
from frx.table.scopes import finest, lineage
from frx.table.table import Array, Column, FactTable, Value, blank, cell


class Facts:
    def __init__(self, table: FactTable, book: Rulebook, gpus: Sequence[Gpu]) -> None:
        """`gpus` follow the rows of the device scope."""
        self.table, self.book, self.gpus = table, book, gpus
        self.limits = book.limits()
        self._settled: set[str] = set()
        self._owners: dict[tuple[str, str], Array] = {}
        self._results: dict[tuple[str, str], Array] = {}
        for name in dict.fromkeys(name for gpu in gpus for name in gpu.facts):
            unit = book.facts[name].unit
            values = np.array([gpu.facts.get(name) for gpu in gpus], dtype=object if unit == "text" else float)
            table.columns.setdefault(name, Column("device", values, unit, "spec", ("GPU specifications",)))

    def column(self, name: str) -> Column:
        if name.startswith(LIMIT_PREFIX):
            limit = self.limits[name.removeprefix(LIMIT_PREFIX)]
            values = np.array([gpu.limits[limit.name] for gpu in self.gpus], dtype=float)
            return Column("device", values, limit.unit or "number", "spec", (limit.origin,))
        if name not in self._settled:
            self._settled.add(name)
            self.table.columns[name] = self._derived(self.book.facts[name])
        return self.table.columns[name]

    def _derived(self, fact: Fact) -> Column:
        size = self.table.size(fact.scope)
        column = self.table.columns.get(fact.name) or Column(
            fact.scope, blank(size, fact.unit), fact.unit, "derived", ()
        )
        for expression in fact.derive:
            gaps = missing(column.values)
            if not gaps.any():
                break
            values = typed(evaluate(expression, Rows(self, fact.scope)), text=fact.unit == "text")
            gaps &= ~missing(values)
            if gaps.any():
                index = np.where(gaps, len(column.origins), 0 if column.origin_index is None else column.origin_index)
                column = replace(
                    column,
                    values=np.where(gaps, values, column.values),
                    origins=(*column.origins, expression.source),
                    origin_index=index.astype(np.int16),
                )
        return column

    def derive_all(self) -> FactTable:
        for name in self.book.facts:
            self.column(name)
        return self.table

    def owners(self, scope: str, outer: str) -> Array:
        if (scope, outer) not in self._owners:
            # The run's limits are those of its first GPU.
            inside = outer in lineage(scope)
            owners = self.table.owners(scope, outer) if inside else np.zeros(self.table.size(scope), dtype=np.intp)
            self._owners[scope, outer] = owners
        return self._owners[scope, outer]

    def evaluate(self, expression: Expression, scope: str) -> Array:
        key = (expression.source, scope)
        if key not in self._results:
            self._results[key] = evaluate(expression, Rows(self, scope))
        return self._results[key]

    def value(self, name: str, scope: str, row: int) -> Value:
        """A fact as one row of `scope` sees it."""
        column = self.column(name)
        return cell(column.values, self.owners(scope, column.scope)[row])

    def sees(self, scope: str, names: Iterable[str]) -> bool:
        """Whether a row of `scope` has one value of each of these facts."""
        return self.book.scopes_of(names) <= {*lineage(scope), "device"}

    def inside(self, inner: str, scope: str, row: int) -> Array:
        """Which rows of `inner` belong with one row of `scope`. A launch goes with its kernel's source lines."""
        common = next(outer for outer in lineage(inner) if outer in lineage(scope))
        return np.asarray(self.owners(inner, common) == self.owners(scope, common)[row])

    def lacking(self, expression: Expression, scope: str, row: int) -> list[str]:
        return unknown_names(expression, Rows(self, scope, np.array([row])), 0)

    def is_predicted(self, name: str) -> bool:
        """Whether a fact rests on the compiler or the source, and not on a run alone."""
        if name.partition(".")[0] in ("ptx", "sass", "source", "site"):
            return True
        fact = self.book.facts.get(name)
        if fact is None or not fact.derive or fact.ncu != NcuAliases():
            return False
        return all(any(map(self.is_predicted, expression.names)) for expression in fact.derive)

    def describe(self, name: str) -> tuple[str, str]:
        """The title and unit of a fact or limit."""
        if fact := self.book.facts.get(name):
            return fact.title, fact.unit
        return name, self.limits[name.removeprefix(LIMIT_PREFIX)].unit or "number"


@dataclass(frozen=True)
class Rows:
    """All rows of a scope, or those in `index`."""

    facts: Facts
    scope: str
    index: Array | None = None

    @property
    def size(self) -> int:
        return self.facts.table.size(self.scope) if self.index is None else len(self.index)

    def column(self, name: str) -> Array:
        column = self.facts.column(name)
        if column.scope == self.scope and self.index is None:
            return column.values
        owners = self.facts.owners(self.scope, column.scope)
        return column.values[owners if self.index is None else owners[self.index]]

    def inner(self, names: tuple[str, ...]) -> tuple[Rows, Array]:
        scope = finest(self.facts.book.scopes_of(names)) or self.scope
        owners = self.facts.owners(scope, self.scope)
        if self.index is None:
            return Rows(self.facts, scope), owners
        inside = np.flatnonzero(np.isin(owners, self.index))
        return Rows(self.facts, scope, inside), np.searchsorted(self.index, owners[inside])


@dataclass(frozen=True)
class Blank:
    """One row of which nothing is known."""

    facts: Facts
    size: int = 1

    def column(self, name: str) -> Array:
        return blank(1, self.facts.describe(name)[1])

    def inner(self, names: tuple[str, ...]) -> tuple[Blank, Array]:
        return self, np.zeros(1, dtype=np.intp)
