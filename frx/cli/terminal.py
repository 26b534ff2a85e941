"""Messages, colour and progress."""

from __future__ import annotations

import contextlib
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS, _REDRAW_SECONDS = 0.5, 0.1


def say(message: str) -> None:
    print("frx:", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def echo(line: str) -> None:
    """Another program's output."""
    print(line, end="", file=sys.stderr)


class PatientStream:
    """Standard output or error, whose reader may go away. The command then goes on, and keeps its exit status."""

    def __init__(self, stream: IO[str] | None) -> None:
        self._stream = stream or io.StringIO()  # there is none after `>&-`

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except BrokenPipeError:
            self.discard_the_rest()
            return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except BrokenPipeError:
            self.discard_the_rest()

    def discard_the_rest(self) -> None:
        """Point the descriptor at nothing, or the interpreter's last flush would fail too."""
        with Path(os.devnull).open("wb") as nothing:
            os.dup2(nothing.fileno(), self._stream.fileno())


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
