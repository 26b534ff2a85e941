"""Stream the events of a Chrome trace in chunks, mend what PyTorch writes wrongly, and count what is lost."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from frx.errors import FrxError
from frx.sources.stream import MAX_LINE, Stream

_START = re.compile(rb'\A\s*\[|"traceEvents"\s*:\s*\[')
_BOUNDARY = re.compile(r'\}\s*,\s*(?=\{\s*")')
_NEXT_EVENT = re.compile(rb'\s*,\s*(?=\{\s*")')
_SEPARATORS = re.compile(r"[\s,]*")
# A string value runs to the quote that is followed by the next key or by the end of its object.
_STRING_VALUE = re.compile(
    r'("[^"\n]{1,80}"\s*:\s*")(.*?)("\s*(?:,\s*"[^"\n]{1,80}"\s*:|\}\s*(?:[,}\]]|\Z)))', re.DOTALL
)
_CUTS_TRIED, _PIECES_JOINED = 2, 12
_DECODER = json.JSONDecoder()


class Args(msgspec.Struct, gc=False):
    correlation: Any = None
    device: Any = None
    stream: Any = None
    grid: Any = None
    group: Any = msgspec.field(default=None, name="Process Group Name")
    memory_device: Any = msgspec.field(default=None, name="Device Id")
    allocated: Any = msgspec.field(default=None, name="Total Allocated")
    reserved: Any = msgspec.field(default=None, name="Total Reserved")


class Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str | None = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float | None = None
    dur: float | None = None
    args: Args | None = None


_EVENTS = msgspec.json.Decoder(list[Event], strict=False)


class EventStream:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.around = b""  # the text before and after the list of events
        self.mended = self.lost = 0
        self.closed = False
        self.is_bare = False

    def batches(self) -> Iterator[list[Event]]:
        chunks, pending = self._stream.utf8_chunks(), b""
        for chunk in chunks:
            pending += chunk
            if start := _START.search(pending, max(len(pending) - len(chunk) - 64, 0)):
                self.is_bare = b"traceEvents" not in start[0]
                self.around, pending = pending[: start.start()], pending[start.end() :]
                break
            if len(pending) > MAX_LINE:
                pending = b""
        else:
            raise FrxError(f'{self._stream.name} is JSON, but no trace: it has no "traceEvents"')
        for chunk in chunks:
            if not self.closed:
                events, pending = self._decode(pending, final=False)
                yield events
            if len(pending) > MAX_LINE:  # one event cannot be this long, so stop gathering it
                self.lost, pending = self.lost + (not self.closed), b""
            pending += chunk
        if not self.closed:
            events, pending = self._decode(pending, final=False)
            yield events
        if not self.closed:
            events, pending = self._decode(pending, final=True)
            yield events
        self.around += pending

    def _decode(self, data: bytes, final: bool) -> tuple[list[Event], bytes]:
        end, tried = len(data), 0
        while not final and tried < _CUTS_TRIED and (end := data.rfind(b"}", 0, end)) > 0:
            if following := _NEXT_EVENT.match(data, end + 1):
                tried += 1
                try:
                    return _EVENTS.decode(b"[" + data[: end + 1] + b"]"), data[following.end() :]
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    continue
        return self._one_by_one(data.decode(errors="surrogateescape"), final)

    def _one_by_one(self, text: str, final: bool) -> tuple[list[Event], bytes]:
        events, at = [], 0
        while (at := _SEPARATORS.match(text, at).end()) < len(text) and text[at] != "]":  # type: ignore[union-attr]
            ends = _piece_ends(text, at)
            if not final and ends[-1] == len(text):
                break
            value, size = self._value([text[at:end] for end in ends])
            try:
                events.append(msgspec.convert(value, Event, strict=False))
            except (msgspec.ValidationError, UnicodeError):
                self.lost += 1
            at += size
        self.closed = text[at : at + 1] == "]"
        return events, text[at:].encode(errors="surrogateescape")

    def _value(self, pieces: list[str]) -> tuple[Any, int]:
        """An event and its length. A boundary may lie inside one, so ever longer pieces are tried."""
        for piece in pieces:
            try:
                value, size = _DECODER.raw_decode(piece)
                piece[:size].encode()
                return value, size
            except (ValueError, RecursionError):
                continue
        closing = re.search(r"\}\s*,?\s*\](?=\s*(?:,\s*\"|\}\s*\Z|\Z))", pieces[0])
        size = closing.start() + 1 if closing else len(pieces[0])
        try:
            value = json.loads(mend(pieces[0][:size]))
        except (ValueError, RecursionError):
            return None, size
        self.mended += 1
        return value, size


def _piece_ends(text: str, at: int) -> list[int]:
    ends = []
    for found in _BOUNDARY.finditer(text, at):
        ends.append(found.start() + 1)
        if len(ends) == _PIECES_JOINED or re.match(r'\{\s*"ph"', text[found.end() : found.end() + 40]):
            return ends
    return [*ends, len(text)]


def mend(text: str) -> str:
    """Escape what is inside string values, and replace stray bytes and a bare N/A."""
    text = text.encode(errors="surrogateescape").decode(errors="replace")
    parts, at = [], 0
    while found := _STRING_VALUE.search(text, at):
        try:
            json.loads(value := f'"{found[2]}"')
        except ValueError:
            value = json.dumps(found[2])
        parts += [text[at : found.end(1) - 1], value]
        at = found.end(2) + 1
    return re.sub(r":\s*(N/A|-?nan|-?inf)\b", ": null", "".join([*parts, text[at:]]))
