"""On which rows an expression or a detector is evaluated."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from frx.expr.syntax import Expression, is_aggregate, names_in, operands
from frx.rulebook.model import Detector, Rulebook
from frx.table.scopes import SubjectKind


def own_names(node: ast.expr) -> Iterator[str]:
    """Yield the names that an expression reads directly, and not through an aggregate."""
    if isinstance(node, ast.Name):
        yield from names_in(node)
    elif not is_aggregate(node):
        for child in operands(node):
            yield from own_names(child)


def aggregates(book: Rulebook, expression: Expression) -> list[tuple[ast.Call, str | None]]:
    """Return each aggregate of an expression, with the scope that it runs over."""
    calls = (node for node in ast.walk(expression.tree) if isinstance(node, ast.Call) and is_aggregate(node))
    return [(call, book.layout.finest(book.scopes_of(names_in(call)))) for call in calls]


def scope_of(book: Rulebook, *expressions: Expression | None) -> str | None:
    """Return the finest scope that the expressions read, or None if their scopes do not meet."""
    scopes: set[str] = set()
    for expression in filter(None, expressions):
        scopes |= book.scopes_of(own_names(expression.tree))
        for _, inner in aggregates(book, expression):
            if inner and (parent := book.layout.scopes[inner].parent):
                scopes.add(parent)
    return book.layout.finest(scopes)


def detector_scope(book: Rulebook, detector: Detector) -> str | None:
    return scope_of(book, detector.when, detector.saving, detector.waste)


def detector_subject(book: Rulebook, detector: Detector) -> SubjectKind:
    return book.layout.subject_of(detector.layer, detector_scope(book, detector))


def line_scope(book: Rulebook, detector: Detector) -> str | None:
    """Return the scope of the rows that a detector can point at, if they have a place in the user's code."""
    scope = scope_of(book, detector.lines_when) if detector.lines_when else detector_scope(book, detector)
    return scope if scope and book.layout.scopes[scope].place else None
