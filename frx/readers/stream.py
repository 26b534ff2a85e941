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

MAX_BYTES = 16 << 30  # after decompression
MAX_LINE = 64 << 20
STDIN = "-"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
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
        self._head, self._rest = io.BytesIO(head), rest
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


class Stream:
    """An opened input. `head` is its first bytes, after decompression."""

    def __init__(self, name: str, handle: IO[bytes], size: int | None, progress: Progress | None) -> None:
        self.name, self._size, self._progress = name, size, progress
        self.cut_off = False  # the compressed stream ended early or is damaged
        self.ends_mid_line = False
        self.characters = 0
        magic = handle.read(2)
        self._raw = _Rejoined(magic, handle)
        self.compressed = magic == b"\x1f\x8b"
        buffered = io.BufferedReader(self._raw, _CHUNK)
        self._body: Any = gzip.GzipFile(fileobj=buffered) if self.compressed else buffered
        self.head = self._read()

    def _read(self) -> bytes:
        parts, size = [], 0
        try:
            while size < _CHUNK and not self.cut_off and (part := self._body.read1(_CHUNK)):
                parts.append(part)
                size += len(part)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.cut_off = True
        return b"".join(parts)

    def chunks(self) -> Iterator[bytes]:
        total = 0
        for chunk in chain([self.head], iter(self._read, b"")):
            total += len(chunk)
            if total > MAX_BYTES:
                raise FrxError(_too_large(self.name))
            if self._progress:
                self._progress(self.name, self._raw.position, self._size)
            yield chunk

    def utf8_chunks(self) -> Iterator[bytes]:
        encoding = self._encoding()
        if encoding != "utf-8-sig":
            yield from (text.encode() for text in codecs.iterdecode(self.chunks(), encoding, "replace"))
            return
        chunks = self.chunks()
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks

    def lines(self) -> Iterator[str]:
        """The lines, without their ends. A byte that the encoding cannot hold becomes U+FFFD."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[str]]:
        codec = codecs.getincrementaldecoder(self._encoding())("replace")
        decoder = io.IncrementalNewlineDecoder(codec, translate=True)
        pending: list[str] = []
        pending_size = 0
        for chunk in chain(self.chunks(), [b""]):
            text = decoder.decode(chunk, final=not chunk)
            self.characters += len(text)
            *lines, rest = text.split("\n")
            if lines:
                lines[0] = "".join([*pending, lines[0]])
                pending, pending_size = [], 0
            pending.append(rest)
            pending_size += len(rest)
            if pending_size > MAX_LINE:
                raise FrxError(f"{self.name} has a line of over {MAX_LINE >> 20} MiB, which no profiler writes")
            yield lines
        if pending_size:
            self.ends_mid_line = True
            yield ["".join(pending)]

    def _encoding(self) -> str:
        head = self.head[:4096]
        if not head:
            raise FrxError(f"{self.name} is {'a damaged gzip file' if self.cut_off else 'empty'}")
        for magic, kind in _BINARY_KINDS.items():
            if head.startswith(magic):
                raise FrxError(f"{self.name} is nothing that frx reads: it is {kind}")
        if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return "utf-32"
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
            if high_bytes.count(0) > 0.9 * len(high_bytes) and head.count(0) < 0.6 * len(head):
                return encoding
        return "utf-8-sig"

    def head_text(self, size: int = 256 << 10) -> str:
        return self.head[:size].decode(self._encoding(), "replace")

    @property
    def looks_binary(self) -> bool:
        """A tenth of random bytes are control characters. Text has next to none, whatever its encoding."""
        text = self.head_text(4096)
        return sum(c < " " and c not in "\t\n\r\f\b\x1b" for c in text) > 0.05 * len(text)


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
