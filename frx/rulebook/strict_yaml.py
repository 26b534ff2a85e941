"""The one strict YAML loader: no duplicate keys, no tags, `1e9` is a number, and every value has a place."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from frx.rulebook.document import MAX_BYTES, Document, Keys, Problem, RulebookError

MAX_DEPTH = 40
MAX_VALUES = 500_000
MAX_PROBLEMS = 100  # reading stops there

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
_FLOAT = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def parse_into(document: Document) -> None:
    """Fill in a document's data and places from its text, or raise RulebookError."""
    builder = _Builder(document)
    try:
        builder.build()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        builder.complain(mark, f"not valid YAML: {reason}")
    if builder.problems:
        raise RulebookError(builder.problems)


class _Anchored(Struct, frozen=True):
    """A value that aliases may repeat, and what each repeat adds to the document."""

    value: Any
    values: int
    characters: int
    depth: int


class _Builder:
    """Builds values from parser events, so that depth and size are bounded before anything recurses."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._events: Iterator[Any] = yaml.parse(document.text, Loader=_LOADER)
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._characters = 0
        self.problems: list[Problem] = []

    def complain(self, mark: Any, message: str) -> None:
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        self.problems.append(Problem(str(self._document.path), line, column, message))
        if len(self.problems) >= MAX_PROBLEMS:
            raise RulebookError(self.problems)

    def _fatal(self, mark: Any, message: str) -> RulebookError:
        """Return the error for a mistake after which nothing more can be read."""
        self.complain(mark, message)
        return RulebookError(self.problems)

    def build(self) -> None:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        for number, start in enumerate(starts):
            if number:
                raise self._fatal(start.start_mark, "a file holds one YAML document; move this one to its own file")
            event = next(self._events)
            self._document.data = self._value(event, (), event)

    def _value(self, event: Any, keys: Keys, key_event: Any) -> Any:
        mark = event.start_mark
        key_mark = key_event.start_mark
        self._document.places[keys] = ((key_mark.line, key_mark.column), (mark.line, mark.column))
        values_before = self._values
        characters_before = self._characters
        self._values += 1
        self._check_limits(mark, len(keys))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fatal(mark, f'unknown anchor "{event.anchor}"')
            anchored = self._anchors[event.anchor]
            self._values += anchored.values
            self._characters += anchored.characters
            self._check_limits(mark, len(keys) + anchored.depth)
            return anchored.value
        if event.tag:
            self.complain(mark, f"YAML tags such as {event.tag} are not allowed")
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            value = event.value if event.style else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, (*keys, len(value)), item))
        else:
            value = self._mapping(keys)
        if event.anchor:
            added = (self._values - values_before, self._characters - characters_before)
            self._anchors[event.anchor] = _Anchored(value, *added, _depth(value))
        return value

    def _check_limits(self, mark: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._fatal(mark, f"YAML may nest {MAX_DEPTH} levels at most")
        if self._values > MAX_VALUES:
            raise self._fatal(mark, f"a YAML file may hold {MAX_VALUES:,} values at most")
        if self._characters > MAX_BYTES:
            raise self._fatal(mark, f"a YAML file may hold {MAX_BYTES >> 20} MiB at most, with its aliases expanded")

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fatal(key.start_mark, "a key must be plain text; quote a value that starts with {")
            if key.value in mapping:
                self.complain(key.start_mark, f'duplicate key "{key.value}"')
            self._characters += len(key.value)
            mapping[key.value] = self._value(next(self._events), (*keys, key.value), key)
        if isinstance(mapping.get("<<"), dict):
            mapping = mapping.pop("<<") | mapping
        return mapping


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value)) if isinstance(value, list) and value else 0


def _plain(text: str) -> Any:
    if len(text) < 6 and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text
