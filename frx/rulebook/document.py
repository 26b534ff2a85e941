"""The one strict YAML loader: no duplicate keys, no tags, `1e9` is a number, and every value has a place."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from frx.errors import FrxError

MAX_BYTES = 4 << 20
MAX_DEPTH = 40
MAX_VALUES = 500_000

Keys = tuple[str | int, ...]
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
_FLOAT = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    column: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.message}"


class RulebookError(FrxError):
    """One or more mistakes in YAML files, each with its place."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


@dataclass
class Document:
    path: Path
    text: str
    data: Any = None
    # Keys -> the (line, column) of the key and of the value, from 0.
    places: dict[Keys, tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=dict)

    def problem(self, keys: Keys, message: str, token: str = "", at_key: bool = False) -> Problem:
        """Return a problem at the value under `keys`, or at `token` inside it."""
        while keys and keys not in self.places:
            keys = keys[:-1]
        key_place, value_place = self.places.get(keys, ((0, 0), (0, 0)))
        line, column = key_place if at_key else value_place
        if token:
            word = re.compile(rf"(?<![\w.]){re.escape(token)}(?![\w.])")
            for ahead, text in enumerate(self.text.split("\n")[line : line + 12]):
                if found := word.search(text, 0 if ahead else column):
                    line, column = line + ahead, found.start()
                    break
        return Problem(str(self.path), line + 1, column + 1, message)


@dataclass(frozen=True)
class Spot:
    """A value's address in a document, kept so that later checks can point at it."""

    document: Document = field(repr=False)
    keys: Keys = ()

    def __truediv__(self, key: str | int) -> Spot:
        return Spot(self.document, (*self.keys, key))

    def problem(self, message: str, token: str = "", at_key: bool = False) -> Problem:
        return self.document.problem(self.keys, message, token, at_key)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as handle:
            raw = handle.read(MAX_BYTES + 1)
    except OSError as error:
        raise FrxError(f"cannot read {path}: {error.strerror or error}") from None
    if len(raw) > MAX_BYTES:
        raise RulebookError([Problem(str(path), 1, 1, f"a YAML file may hold {MAX_BYTES >> 20} MiB at most")])
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise RulebookError([Problem(str(path), line, 1, "this is not UTF-8 text")]) from None
    document = Document(path, text)
    builder = _Builder(document)
    try:
        builder.build()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        builder.complain(mark, f"not valid YAML: {reason}")
    if builder.problems:
        raise RulebookError(builder.problems)
    return document


@dataclass(frozen=True)
class _Anchored:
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

    def complain(self, mark: Any, message: str) -> RulebookError:
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        self.problems.append(Problem(str(self._document.path), line, column, message))
        return RulebookError(self.problems)

    def build(self) -> None:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        for number, start in enumerate(starts):
            if number:
                raise self.complain(start.start_mark, "a file holds one YAML document; move this one to its own file")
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
                raise self.complain(mark, f'unknown anchor "{event.anchor}"')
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
            raise self.complain(mark, f"YAML may nest {MAX_DEPTH} levels at most")
        if self._values > MAX_VALUES:
            raise self.complain(mark, f"a YAML file may hold {MAX_VALUES:,} values at most")
        if self._characters > MAX_BYTES:
            raise self.complain(mark, f"a YAML file may hold {MAX_BYTES >> 20} MiB at most, with its aliases expanded")

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.complain(key.start_mark, "a key must be plain text; quote a value that starts with {")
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
