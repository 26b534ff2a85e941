"""Sample the user's lines on the loop's thread. They place markers, and name the lines that wait for the GPU."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from time import monotonic
from types import CodeType, FrameType
from typing import Any

from .background import HiddenThread
from .clock import WAITS
from .events import EventLog
from .frames import Place, user_places

# No interval is a multiple of a round step time.
_INTERVAL_S = 0.0197
_SHARP_INTERVAL_S = 0.0023
_LATER_INTERVAL_S = 0.0593  # a longer run gets enough samples, and pays less
_FIRST_SAMPLES = 100
_WRITE_EVERY_S = 2.0
_DEPTH = 12
# Tensor methods cannot be wrapped, since PyTorch compares them by identity. A line that sits in one shows it instead.
_TRANSFERS = {"item": "sync", "tolist": "sync", "cpu": "sync", "synchronize": "sync", "to": "copy", "cuda": "copy"}

Subject = Callable[[], tuple[Any, str, bool]]  # the loop's thread, its phase, and whether it uses a GPU


class StackSampler:
    def __init__(self, log: EventLog, most: int, subject: Subject) -> None:
        self._log = log
        self._most = most
        self._subject = subject
        self._counts: dict[tuple[str, tuple[Place, ...]], int] = {}
        self._transfers: dict[tuple[str, str, Place], int] = {}
        self._thread: HiddenThread | None = None

    def start(self, sharp: bool) -> None:
        """Start sampling, and more often if `sharp`, as a short trial needs.

        The GIL is then handed over sooner too, or brief Python code would never be seen.
        """
        if self._most and not self._thread:
            if sharp:
                sys.setswitchinterval(min(sys.getswitchinterval(), 0.0003))
            self._thread = HiddenThread(functools.partial(self._run, _SHARP_INTERVAL_S if sharp else _INTERVAL_S))

    def stop(self) -> None:
        if self._thread:
            self._thread.stop(patience_s=1)

    def _run(self, interval: float, thread: HiddenThread) -> None:
        due = monotonic() + _WRITE_EVERY_S
        for taken in range(self._most):
            is_settled = interval == _INTERVAL_S and taken >= _FIRST_SAMPLES
            if not thread.sleep(_LATER_INTERVAL_S if is_settled else interval):
                break
            self._sample()
            if monotonic() >= due:
                due = monotonic() + _WRITE_EVERY_S
                self._write()
        self._write()

    def _sample(self) -> None:
        thread, phase, uses_gpu = self._subject()
        frame = sys._current_frames().get(thread)
        places = user_places(frame, _DEPTH)
        if not frame or not places:
            return
        self._counts[phase, places] = self._counts.get((phase, places), 0) + 1
        method = _transfer_at(frame, places[0]) if uses_gpu and phase not in WAITS else None
        if method:
            key = (_TRANSFERS[method], f".{method}()", places[0])
            self._transfers[key] = self._transfers.get(key, 0) + 1

    def _write(self) -> None:
        stacks = [[count, *key] for key, count in self._counts.items()]
        transfers = [[count, *key] for key, count in self._transfers.items()]
        self._counts = {}
        self._transfers = {}
        if stacks:
            self._log.write("stacks", stacks=stacks, transfers=transfers)


def _transfer_at(innermost: FrameType, place: Place) -> str | None:
    """Return the method that copies or waits, if the thread is in native code on a line that calls one."""
    if innermost.f_code.co_name == "synchronize":
        return "synchronize"
    _, line, function = place
    if innermost.f_lineno != line or innermost.f_code.co_name != function:
        return None
    return _transfers_by_line(innermost.f_code).get(innermost.f_lineno)


@functools.lru_cache(maxsize=256)
def _transfers_by_line(code: CodeType) -> dict[int | None, str]:
    import dis

    starts = dict(dis.findlinestarts(code))
    methods: dict[int | None, str] = {}
    line = None
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset, line)
        if instruction.opname in ("LOAD_METHOD", "LOAD_ATTR") and instruction.argval in _TRANSFERS:
            methods[line] = instruction.argval
    return methods
