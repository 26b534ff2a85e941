"""Keep the built-in rulebook ready built, since parsing it takes a third of a small analysis."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

from frx.paths import cache_folder
from frx.rulebook.model import Rulebook

_PACKAGE = Path(__file__).parents[1]
_MOST_ENTRIES = 8


def entry_for(files: Sequence[Path]) -> Path | None:
    """Named after the files, and after the code that makes a rulebook of them."""
    code = [
        path for part in ("rulebook", "rulebook/schemas", "expr", "table") for path in (_PACKAGE / part).glob("*.*")
    ]
    digest = hashlib.sha256(sys.version.encode())
    for path in (*files, *sorted(code)):
        digest.update(os.fsencode(path) + b"\0" + path.read_bytes() + b"\0")
    folder = cache_folder()
    return folder and folder / f"rulebook-{digest.hexdigest()[:32]}.pickle"


def load(entry: Path) -> Rulebook | None:
    with contextlib.suppress(Exception), entry.open("rb") as file:  # a damaged pickle can raise anything
        if not hasattr(os, "getuid") or os.fstat(file.fileno()).st_uid == os.getuid():  # another user's is their code
            book = pickle.load(file)
            return book if isinstance(book, Rulebook) else None
    return None


def store(entry: Path, book: Rulebook) -> None:
    draft = entry.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        try:
            draft.write_bytes(pickle.dumps(book))
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)
        for old in sorted(entry.parent.glob("rulebook-*.pickle"), key=lambda one: -one.stat().st_mtime)[_MOST_ENTRIES:]:
            old.unlink()
