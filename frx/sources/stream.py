"""Read a file or standard input as lines of text, whatever its compression and encoding."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from frx.errors import FrxError
from frx.sources.head import ZSTD_MAGIC, Head

MAX_BYTES = 16 << 30  # after decompression
MAX_LINE = 64 << 20
STDIN = "-"
_CHUNK = 1 << 20

Progress = Callable[[str, int, int | None], None]  # name, bytes read, bytes in all

_BINARY_KINDS = {
    b"PK\x03\x04": "a zip, which can only be read from a file, and not from inside another",
    b"\x7fELF": "a compiled program; profile it with `frx profile -- PROGRAM`",
    b"%PDF": "a PDF",
    b"\x89PNG": "an image",
    b"\xfd7zXZ": "xz-compressed; unpack it first",
    b"BZh9": "bzip2-compressed; unpack it first",
    ZSTD_MAGIC: "zstd-compressed; unpack it first",
}


class _Rejoined(io.RawIOBase):
    """Bytes that were already read, followed by the rest of their stream."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


class Stream:
    """An opened input, which can be read once."""

    def __init__(self, name: str, handle: IO[bytes], size: int | None, progress: Progress | None) -> None:
        self.name = name
        self._size = size
        self._progress = progress
        self.cut_off = False  # the compressed stream ended early or is damaged
        self.ends_mid_line = False
        self.characters = 0
        magic = handle.read(2)
        self._raw = _Rejoined(magic, handle)
        self.compressed = magic == b"\x1f\x8b"
        buffered = io.BufferedReader(self._raw, _CHUNK)
        self._body: Any = gzip.GzipFile(fileobj=buffered) if self.compressed else buffered
        self.head = Head(name, self._read())

    def _read(self) -> bytes:
        parts = []
        size = 0
        try:
            while size < _CHUNK and not self.cut_off and (part := self._body.read1(_CHUNK)):
                parts.append(part)
                size += len(part)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.cut_off = True
        return b"".join(parts)

    def chunks(self) -> Iterator[bytes]:
        total = 0
        for chunk in chain([self.head.data], iter(self._read, b"")):
            total += len(chunk)
            if total > MAX_BYTES:
                raise FrxError(_too_large(self.name))
            if self._progress:
                self._progress(self.name, self._raw.position, self._size)
            yield chunk

    def utf8_chunks(self) -> Iterator[bytes]:
        self.require_text()
        if self.head.encoding == "utf-8":
            return self.chunks()
        return (text.encode() for text in codecs.iterdecode(self.chunks(), self.head.encoding, "replace"))

    def lines(self) -> Iterator[str]:
        """Return the lines, without their ends. A byte that the encoding cannot hold becomes U+FFFD."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[str]]:
        self.require_text()
        codec = codecs.getincrementaldecoder(self.head.encoding)("replace")
        decoder = io.IncrementalNewlineDecoder(codec, translate=True)
        pending: list[str] = []
        pending_size = 0
        for chunk in chain(self.chunks(), [b""]):
            text = decoder.decode(chunk, final=not chunk)
            self.characters += len(text)
            if len(chunk) >= _CHUNK and text.isspace():
                raise FrxError(f"{self.name} holds {_CHUNK >> 20} MiB of nothing but blanks, which no tool writes")
            *lines, rest = text.split("\n")
            if lines:
                lines[0] = "".join([*pending, lines[0]])
                pending = []
                pending_size = 0
            pending.append(rest)
            pending_size += len(rest)
            if pending_size > MAX_LINE:
                raise FrxError(f"{self.name} has a line of over {MAX_LINE >> 20} MiB, which no profiler writes")
            yield lines
        if pending_size:
            self.ends_mid_line = True
            yield ["".join(pending)]

    def require_text(self) -> None:
        """Refuse an input that is empty, or of a binary kind that frx knows and does not read."""
        if not self.head.data:
            raise FrxError(f"{self.name} is {'a damaged gzip file' if self.cut_off else 'empty'}")
        for magic, kind in _BINARY_KINDS.items():
            if self.head.data.startswith(magic):
                raise FrxError(f"{self.name} is nothing that frx reads: it is {kind}")


def _too_large(name: str) -> str:
    return f"{name} holds over {MAX_BYTES >> 30} GiB; profile fewer launches with --launch-count or --kernel-name"


@contextlib.contextmanager
def open_stream(path: Path, progress: Progress | None = None) -> Iterator[Stream]:
    try:
        if str(path) == STDIN:
            yield Stream("standard input", sys.stdin.buffer, None, progress)
            return
        if path.is_dir():
            raise FrxError(f"{path} is a directory; give the profile files inside it")
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise FrxError(_too_large(str(path)))
        with path.open("rb") as handle:
            yield Stream(str(path), handle, size or None, progress)
    except FileNotFoundError:
        raise FrxError(f"{path} does not exist") from None
    except OSError as error:
        raise FrxError(f"cannot read {path}: {error.strerror or error}") from None
