"""The one way in which frx replaces a file: whole or not at all, and with the mode and owner that it had."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a draft that takes the place of `path` if the block ends well. A pipe or a device is written directly."""
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()  # a link stays a link
    old = target.stat() if target.exists() else None
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _inherit(draft, old)
            yield file
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _inherit(draft: Path, old: os.stat_result) -> None:
    """Give a draft the old file's owner and mode, as far as this user and this file system allow."""
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(draft, old.st_uid, old.st_gid)
    with contextlib.suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def copy_atomically(source: Path, path: Path) -> None:
    with source.open("rb") as original, atomic_file(path) as file:
        shutil.copyfileobj(original, file)
