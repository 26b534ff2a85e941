"""One short profiler window after the warm-up. It always ends: with its steps, or else at a deadline."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any

from .background import HiddenThread, MainThreadCall, keep_forever, skip_native_destructors
from .events import EventLog
from .journal import rank
from .patching import release_of
from .torch_profiler import TorchProfiler

_OTHER_PROFILERS = ("NSYS_PROFILING_SESSION_ID", "CUDA_INJECTION64_PATH", "NV_COMPUTE_PROFILER_PERFWORKS_DIR")
# Before this version, CUDA crashes if CUPTI is detached while graphs exist. torch draws the same line.
_DETACHES_BESIDE_GRAPHS = (12, 6)
# A step in the window is overdue at this many times the longest before it.
_OVERDUE_FACTOR = 10
_LEAST_PATIENCE_S = 1.0
_WATCH_EVERY_S = 0.25


class Window:
    """Opens and closes the profiler as steps end.

    `interrupt` is run on the main thread when the window is overdue and no hook has come by to close it.
    """

    def __init__(self, settings: dict[str, Any], log: EventLog, interrupt: Callable[[], None]) -> None:
        self._settings = settings
        self._log = log
        self._interrupt = interrupt
        self._first = settings["profiler_after"]
        self._last = self._first + settings["profiler_steps"] + 1  # the profiler warms up for a step
        self.end: int = self._last + 1 if settings["profiler_steps"] else 0
        self._profiler: Any = None
        self._watch: HiddenThread | None = None
        self._patience_s = _LEAST_PATIENCE_S
        self._deadline = 0.0
        self.is_open = False
        self.is_overdue = False
        self.is_acting = False  # so that its profiler is not taken for the script's
        self.disturbs = False  # until a step after it: other ranks wait while this one writes its trace
        self.gives_way = False  # to a profiler of the script's own
        self.has_graphs = False
        self.paused_s = 0.0
        self._has_started_kineto = False

    def advance(self, steps: int, step_s: float, uses_gpu: bool) -> None:
        """Take note that a step has ended."""
        if steps > 1:  # the first may hold minutes of start-up
            self._patience_s = max(self._patience_s, _OVERDUE_FACTOR * step_s)
        if steps == self._first and not self.gives_way and "torch" in sys.modules:
            self._act(lambda: self._open(uses_gpu))
        elif not self.is_open:
            self.disturbs = False
        elif steps == self._last:
            self.close(job_goes_on=True)
        else:
            self._act(self._profiler.step)
        self._deadline = perf_counter() + self._patience_s

    def _open(self, uses_gpu: bool) -> None:
        if sys.modules["torch"].autograd._profiler_enabled() or any(map(os.environ.get, _OTHER_PROFILERS)):
            self._log.warn("other_profiler", "Another profiler was running, so frx recorded no timeline.")
            return
        if self._settings["backend"] != "cupti" and not sys.modules["torch"].autograd.kineto_available():
            self._log.warn("profiler_failed", "No timeline was recorded: this build of torch has no Kineto.")
            return
        if not _is_main_thread():  # Kineto complains elsewhere, and only there can a deadline close it
            self._log.warn("no_window_on_this_thread", "No timeline was recorded: the loop is not on the main thread.")
            return
        if uses_gpu and not self._can_detach():
            message = "No timeline was recorded: before CUDA 12.6, a profiler cannot leave a job that has CUDA graphs."
            self._log.warn("no_window_beside_graphs", message)
            return
        name = f"rank{rank()}-{os.getpid()}.json" if rank() is not None else f"process{os.getpid()}.json"
        path = os.path.join(self._settings["profiler_folder"], name)
        if self._settings["backend"] == "cupti":
            from .cupti_profiler import CuptiProfiler

            self._profiler = CuptiProfiler(path)
        else:
            self._has_started_kineto = True
            self._profiler = TorchProfiler(path, self._settings["with_stack"], uses_gpu)
        self.is_open = self.disturbs = True
        self._deadline = perf_counter() + self._patience_s
        self._watch = HiddenThread(self._watch_deadline)
        atexit.register(self.close)  # before torch's own clean-up, which crashes on an open window

    def _can_detach(self) -> bool:
        cuda = sys.modules["torch"].version.cuda
        return not (self.has_graphs and cuda) or release_of(cuda) >= _DETACHES_BESIDE_GRAPHS

    def _watch_deadline(self, thread: HiddenThread) -> None:
        call = MainThreadCall(self._interrupt)
        while thread.sleep(_WATCH_EVERY_S):
            if self.is_overdue:
                call.request()
            self.is_overdue = not self.is_acting and perf_counter() > self._deadline

    def annotate(self, phase: str) -> Callable[[], Any] | None:
        return self._profiler.annotate(phase) if phase in self._profiler.ANNOTATED else None

    def close_overdue(self) -> None:
        """Close in the middle of a step. There, waiting for the GPU could deadlock ranks that have posted a receive."""
        self.close(job_goes_on=True, may_wait=rank() is None)
        self.disturbs = False

    def close(self, job_goes_on: bool = False, may_wait: bool = True) -> None:
        """Stop the profiler, and write its trace.

        CUPTI is detached only if the job goes on without a profiler, since Kineto needs a later CUDA call to do it.
        """
        if not self.is_open or not _is_main_thread():  # a profiler belongs to the thread that started it
            return
        self.is_open = self.is_overdue = False
        if self._watch:
            self._watch.stop()
        self._act(lambda: self._stop(job_goes_on, may_wait))
        self._profiler = None
        self._log.write("window", paused_ns=int(self.paused_s * 1e9))

    def _stop(self, job_goes_on: bool, may_wait: bool) -> None:
        stays_attached = self._profiler.stop(may_wait, may_detach=job_goes_on and may_wait and self._can_detach())
        if stays_attached and job_goes_on:
            self._log.warn(
                "profiler_stayed_attached",
                "CUPTI stayed attached after the profiler's window, which can slow the later steps. "
                "--mode production times them without a window.",
            )

    def leave_to_parent(self) -> None:
        """In a forked child, let go of a window that was open, without touching its profiler."""
        if self._has_started_kineto:  # its destructor would wait for ever for a thread that the child lacks
            skip_native_destructors()
        if self.is_open:
            self.is_open = False
            keep_forever(self._profiler)
            self._profiler.leave_to_parent()

    def _act(self, action: Callable[[], None]) -> None:
        """Run an action of the profiler. Its time counts as a pause, and its failure costs only the timeline."""
        self.is_acting = True
        start = perf_counter()
        try:
            action()
        except Exception as error:
            cause = str(error) if isinstance(error, ImportError) else repr(error)
            self._log.warn("profiler_failed", f"No timeline was recorded: {cause}.")
        finally:
            self.is_acting = False
            self.paused_s += perf_counter() - start


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident
