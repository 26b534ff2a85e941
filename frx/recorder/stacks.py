"""Sample the user's lines on the loop's thread. `frx suggest` places markers by them."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

from .events import EventLog
from .frames import user_places

_INTERVAL_S, _SHARP_INTERVAL_S = 0.0197, 0.0023  # no multiple of a round step time
_WRITE_EVERY_S = 2.0
_DEPTH = 12


class StackSampler:
    def __init__(self, log: EventLog, most: int, subject: Callable[[], tuple[int | None, str]]) -> None:
        self._log, self._most, self._subject = log, most, subject
        self._counts: dict[tuple[Any, ...], int] = {}
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, sharp: bool) -> None:
        """`sharp` is for a short trial. It also hands the GIL over sooner, or brief Python code is never seen."""
        if self._most and not self._thread:
            if sharp:
                sys.setswitchinterval(min(sys.getswitchinterval(), 0.0003))
            interval = _SHARP_INTERVAL_S if sharp else _INTERVAL_S
            self._thread = threading.Thread(target=self._run, args=(interval,), name="frx", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(1)

    def _run(self, interval: float) -> None:
        with contextlib.suppress(Exception):
            due = monotonic() + _WRITE_EVERY_S
            for _ in range(self._most):
                if self._stopping.wait(interval):
                    break
                thread, phase = self._subject()
                if places := user_places(sys._current_frames().get(thread or 0), _DEPTH):
                    self._counts[phase, places] = self._counts.get((phase, places), 0) + 1
                if monotonic() >= due:
                    due = monotonic() + _WRITE_EVERY_S
                    self._write()
            self._write()

    def _write(self) -> None:
        counts, self._counts = self._counts, {}
        if counts:
            self._log.write("stacks", stacks=[[count, phase, places] for (phase, places), count in counts.items()])
