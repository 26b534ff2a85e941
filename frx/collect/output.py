"""Pass a workload's output through, and keep a bounded copy."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

_LONGEST_LINE = 1 << 16
_PATIENCE_S = 5  # for a process that outlives the workload, and keeps its stream open


class WorkloadLog:
    """The workload's output, without its secrets. Past half its limit, the file becomes NAME.1 and a new one begins."""

    def __init__(self, path: Path, limit: int, hide_secrets: Callable[[bytes], bytes]) -> None:
        self._path = path
        self._half = limit // 2
        self._hide_secrets = hide_secrets
        self._size = 0
        self._lock = threading.Lock()
        self.failed = False
        path.touch()

    def add(self, text: bytes) -> None:
        text = self._hide_secrets(text)
        with self._lock:
            try:
                if self._size > self._half:
                    self._path.replace(f"{self._path}.1")
                    self._size = 0
                with self._path.open("ab") as file:
                    self._size += file.write(text)
            except OSError:
                self.failed = True


class Relay:
    """One of the workload's two streams. It is a terminal if ours is, so that colours and progress bars stay."""

    def __init__(self, ours: int | None, log: WorkloadLog) -> None:
        self._ours = ours
        self._log = log
        if ours is not None and sys.platform != "win32" and os.isatty(ours):
            import termios

            self._reading, self.theirs = os.openpty()
            modes = termios.tcgetattr(self.theirs)
            modes[1] &= ~termios.OPOST  # our terminal will do that
            termios.tcsetattr(self.theirs, termios.TCSANOW, modes)
            termios.tcsetwinsize(self.theirs, termios.tcgetwinsize(ours))
        else:
            self._reading, self.theirs = os.pipe()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        os.close(self.theirs)
        self._thread.start()

    def finish(self) -> None:
        will_end = self._ours is not None and self._is_closed()
        self._thread.join(None if will_end else _PATIENCE_S)

    def _is_closed(self) -> bool:
        """Return whether every writer is gone, so that only a slow reader of ours can hold the rest up."""
        if sys.platform == "win32":
            return False
        import select

        poll = select.poll()
        poll.register(self._reading)
        return any(events & select.POLLHUP for _, events in poll.poll(0))

    def _run(self) -> None:
        held = b""
        with contextlib.suppress(OSError):  # a terminal ends with EIO
            while chunk := os.read(self._reading, 1 << 16):
                self._pass_on(chunk)
                held += chunk
                # Whole lines, so that a secret is not cut in two.
                end = len(held) if len(held) > _LONGEST_LINE else max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
                if end:
                    self._log.add(held[:end])
                    held = held[end:]
        self._log.add(held)
        os.close(self._reading)

    def _pass_on(self, chunk: bytes) -> None:
        try:
            while chunk and self._ours is not None:
                chunk = chunk[os.write(self._ours, chunk) :]
        except OSError:  # our reader has gone, as after `| head`; the job goes on
            self._ours = None
