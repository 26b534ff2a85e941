"""An input, or a file inside a folder or a zip. A zip is read in place, and nothing of it is written to disk."""

from __future__ import annotations

import contextlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from frx.errors import FrxError
from frx.sources.stream import MAX_BYTES, Progress, Stream, open_stream

MAX_MEMBERS = 100_000
MAX_EXPANSION = 1000  # times the zip's own size; traces pack about 20 to 1
_SMALL = 64 << 20
_DEPTH = 4
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX)")


@dataclass(frozen=True)
class Part:
    path: Path
    member: str | None = None  # inside the zip at `path`
    inside: str = ""  # its path within the folder or zip that the user gave
    is_empty: bool = False
    pipe: Stream | None = None  # which stays open, since it cannot be opened again

    @property
    def name(self) -> str:
        return PurePosixPath(self.inside).name if self.inside else self.path.name

    @property
    def plain_file(self) -> Path | None:
        return self.path if self.member is None and self.path.is_file() else None

    @contextlib.contextmanager
    def open(self, progress: Progress | None = None) -> Iterator[Stream]:
        if self.pipe:
            yield self.pipe
            return
        if self.member is None:
            with open_stream(self.path, progress) as stream:
                yield stream
            return
        with _archive(self.path) as archive, archive.open(self.member) as handle:
            yield Stream(f"{self.path}:{self.member}", handle, archive.getinfo(self.member).file_size, progress)


@contextlib.contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError) as error:
        raise FrxError(f"{path} is a damaged, truncated or encrypted zip: {error}") from None


def is_container(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    return path.is_dir()


def parts_of(path: Path) -> list[Part]:
    """Return the files in a folder or a zip, without hidden ones. `rank-2` comes before `rank-10`."""
    parts = _files_in_folder(path) if path.is_dir() else _members_of_zip(path)
    visible = (part for part in parts if not _HIDDEN.search(part.inside.removeprefix("./")))
    return sorted(visible, key=_natural_order)


def _natural_order(part: Part) -> list[int | str]:
    words = re.split("([0-9]{1,9})", part.inside)
    return [int(word) if at % 2 else word for at, word in enumerate(words)]


def _files_in_folder(folder: Path) -> list[Part]:
    files = (file for depth in range(_DEPTH) for file in folder.glob("*/" * depth + "*") if file.is_file())
    return [Part(file, None, file.relative_to(folder).as_posix(), not file.stat().st_size) for file in files]


def _members_of_zip(path: Path) -> list[Part]:
    with _archive(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    parts = [
        Part(path, member.filename, member.filename.replace("\\", "/"), not member.file_size) for member in members
    ]
    for part in parts:
        if re.match(r"/|[A-Za-z]:", part.inside) or ".." in part.inside.split("/"):
            raise FrxError(f'{path} has the member "{part.member}", which points outside the zip')
    size = sum(member.file_size for member in members)
    largest = min(MAX_BYTES, max(_SMALL, MAX_EXPANSION * path.stat().st_size))
    if len(members) > MAX_MEMBERS or size > largest:
        raise FrxError(
            f"{path} expands to {size >> 20:,} MiB in {len(members):,} files; a zip may hold "
            f"{MAX_BYTES >> 30} GiB, {MAX_EXPANSION} times its size, and {MAX_MEMBERS:,} files"
        )
    return parts
