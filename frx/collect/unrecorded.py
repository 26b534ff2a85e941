"""Notice the Python processes of a workload that run without the recorder."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import psutil

from frx.recorder.interpreters import is_python, why_unrecorded

REMEDY = (
    "It is loaded through PYTHONPATH, so add to that variable and do not replace it (PYTHONPATH=.:$PYTHONPATH), keep "
    "the environment, and start Python without -I, -E or -S."
)


class UnrecordedWatch:
    """Keeps the reason why a process runs without the recorder.

    A trial `ends_them` once they load torch, since only the recorder would stop them after a few steps.
    """

    def __init__(self, ends_them: bool) -> None:
        self._ends_them = ends_them
        self.reason: str | None = None

    def look_at(self, processes: Sequence[psutil.Process]) -> None:
        with contextlib.suppress(psutil.Error, OSError):  # one has just ended, and the next look will do
            reasons = {process: _why_unrecorded(process) for process in processes if _is_the_jobs_python(process)}
            unrecorded = [process for process, reason in reasons.items() if reason]
            if not unrecorded:
                return
            self.reason = reasons[unrecorded[0]]
            # Beside a recorded process that has torch, the others are its helpers.
            if self._ends_them and not any(_has_torch(process) for process in reasons if process not in unrecorded):
                for process in filter(_has_torch, unrecorded):
                    process.kill()


def _is_the_jobs_python(process: psutil.Process) -> bool:
    """Return whether a process should have the recorder. frx's launcher and torch.compile's workers should not."""
    command = process.cmdline()
    is_helper = any(word.endswith("confine.py") or "_inductor" in word for word in command[:4])
    return bool(command) and is_python(command[0]) and not is_helper


def _why_unrecorded(process: psutil.Process) -> str | None:
    command = process.cmdline()
    reason = why_unrecorded(command, process.environ())
    return reason if command and process.cmdline() == command else None  # else it has ended, or become another program


def _has_torch(process: psutil.Process) -> bool:
    return hasattr(process, "memory_maps") and any("libtorch" in part.path for part in process.memory_maps())
