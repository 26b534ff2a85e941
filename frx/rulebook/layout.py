"""Read the scopes and layers that documents declare."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from frx.errors import did_you_mean
from frx.rulebook.document import Document, Problem, Spot
from frx.rulebook.model import Rulebook
from frx.table.scopes import DIRECTNESS, SUBJECTS, Layer, PlaceFacts, Scope

SECTIONS = ("scopes", "layers")


def declares_layout(document: Document) -> bool:
    return isinstance(document.data, dict) and any(section in document.data for section in SECTIONS)


def declare(book: Rulebook, document: Document) -> list[Problem]:
    """Add a document's scopes and layers, and return what is wrong with them."""
    layout = book.layout
    spot = Spot(document)
    problems: list[Problem] = []
    for name, entry in document.data.get("scopes", {}).items():
        problems.extend(_declare_scope(book, name, entry, spot / "scopes" / name))
    for name, entry in document.data.get("layers", {}).items():
        if name in layout.layers:
            problems.append((spot / "layers" / name).problem(f'the layer "{name}" is already declared', at_key=True))
        else:
            directness = DIRECTNESS.index(entry["directness"])
            layout.layers[name] = Layer(name, directness, SUBJECTS[entry["subject"]], entry["kind"])
    return problems


def _declare_scope(book: Rulebook, name: str, entry: dict[str, Any], spot: Spot) -> Iterator[Problem]:
    layout = book.layout
    parent = entry.get("parent")
    if name in layout.scopes:
        yield spot.problem(f'the scope "{name}" is already declared', at_key=True)
    elif layout.scopes and parent not in layout.scopes:
        hint = did_you_mean(parent or "", layout.scopes) or f": one of {', '.join(layout.scopes)}"
        yield (spot / "parent").problem(f'the scope "{name}" needs a "parent" that is declared before it{hint}')
    else:
        place = PlaceFacts(**entry["place"]) if "place" in entry else None
        layout.scopes[name] = Scope(name, parent, entry["row"], place, entry.get("predicted", False))
        book.scope_spots[name] = spot
