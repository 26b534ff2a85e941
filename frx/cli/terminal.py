"""Messages, colour, progress and output files."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from frx.errors import FrxError

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS, _REDRAW_SECONDS = 0.5, 0.1


def say(message: str) -> None:
    print("frx:", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def echo(line: str) -> None:
    """Another program's output."""
    print(line, end="", file=sys.stderr)


def silence_stdout() -> None:
    """After a broken pipe, or the interpreter's last flush fails too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def use_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str, int, int | None], None] | None]:
    """Shows how far a long read is, on a terminal only."""
    due, drawn = time.monotonic() + _QUIET_SECONDS, False

    def show(name: str, done: int, total: int | None) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due, drawn = time.monotonic() + _REDRAW_SECONDS, True
            amount = f"{min(done / total, 1):.0%}" if total else f"{done >> 20} MiB"
            print(
                f"\r\x1b[Kreading {_CONTROL.sub('?', Path(name).name)[:60]}: {amount}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def output_file(path: Path, inputs: Sequence[Path] = ()) -> Iterator[IO[str]]:
    """A file that appears whole or not at all, and never in place of an input."""
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise FrxError(f"{path} is an input; choose another name for the output")
    direct = path.exists() and not path.is_file()  # a pipe or a device
    target = path if direct else path.resolve()
    draft = path if direct else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise FrxError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                draft.unlink()
