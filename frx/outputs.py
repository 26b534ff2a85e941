"""Write the files that a user asks for, and never in place of an input, a source file or another output."""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from frx.atomic import atomic_file
from frx.errors import FrxError

# `--sarif *.cu` makes the first file the output, and that one is never read. So these are kept by their names alone.
_KEPT_KINDS = {
    "a source file": ".cu .cuh .c .cc .cpp .cxx .h .hpp .inl .ptx .py .ipynb .sh",
    "a file of settings": ".yaml .yml .toml",
    "a profile or a recorded run": ".csv .json .jsonl .gz .zip .sqlite .ncu-rep .nsys-rep .qdrep .log .txt",
    "a checkpoint": ".pt .pth .ckpt .safetensors",
}
_used_files: ContextVar[set[str] | None] = ContextVar("the files that the running command uses", default=None)


@contextlib.contextmanager
def protecting_inputs(named: Iterable[str | os.PathLike[str]] = ()) -> Iterator[None]:
    """For one command, keep outputs off the named files and off every file that is opened for reading."""
    _listen_to_opens()
    token = _used_files.set(set())
    protect(named)
    try:
        yield
    finally:
        _used_files.reset(token)


def protect(named: Iterable[str | os.PathLike[str]]) -> None:
    """Keep the running command's outputs off these files, even before they are read."""
    if (used := _used_files.get()) is not None:
        used.update(os.fspath(name) for name in named)


@functools.cache
def _listen_to_opens() -> None:
    """Python announces each open, so no reader has to remember to declare what it reads."""

    def note_open(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (used := _used_files.get()) is not None:
            name, _, flags = arguments
            if not isinstance(name, int) and not flags & os.O_WRONLY:
                used.add(os.fsdecode(name))

    sys.addaudithook(note_open)


def peek(path: Path, size: int = 4096) -> str:
    """Return the start of an earlier output, or nothing. This does not make it an input."""
    with protecting_inputs(), contextlib.suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(size)
    return ""


def check_output(path: Path, replaces: Collection[str] = ()) -> None:
    """Refuse a path that must not be written. `replaces` are the suffixes that this kind of output has itself."""
    if path.is_dir():
        raise FrxError(f"cannot write {path}: it is a directory")
    if not path.is_file():
        return
    status = path.stat()
    for name in list(_used_files.get() or ()):
        with contextlib.suppress(OSError, ValueError):
            if os.path.samestat(Path(name).stat(), status):
                raise FrxError(f"{path} is an input or another output; choose another name for the output")
    suffix = path.resolve().suffix.lower()
    for kind, suffixes in _KEPT_KINDS.items():
        if status.st_size and suffix in suffixes.split() and suffix not in replaces:
            raise FrxError(f"{path} looks like {kind}, and is kept; choose another name for the output, or delete it")


@contextlib.contextmanager
def binary_output(path: Path, replaces: Collection[str] = ()) -> Iterator[IO[bytes]]:
    check_output(path, replaces)
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as file:
            yield file
    except OSError as error:
        raise FrxError(f"cannot write {path}: {error.strerror or error}") from None
    protect([path])


@contextlib.contextmanager
def output_file(path: Path, replaces: Collection[str] = ()) -> Iterator[IO[str]]:
    """Open a text file that appears whole or not at all."""
    with (
        binary_output(path, replaces) as file,
        io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text,
    ):
        yield text


def write_together(texts: Mapping[Path, str]) -> None:
    """Write files whose names frx chose. None takes its place until all are written out."""
    with contextlib.ExitStack() as drafts:
        for path, text in texts.items():
            file = drafts.enter_context(output_file(path, [path.suffix]))
            file.write(text)
            file.flush()


def free_name(name: str, taken: Iterable[str] = ()) -> str:
    """Return a name for a printed command to write to: `after.csv`, or `after-2.csv` if that is in use."""
    stem, dot, suffix = name.partition(".")
    names = {Path(one).name for one in taken}
    for number in itertools.count(2):
        if name not in names and not os.path.lexists(name):
            break
        name = f"{stem}-{number}{dot}{suffix}"
    return name
