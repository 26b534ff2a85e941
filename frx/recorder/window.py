"""One short profiler window after the warm-up."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .events import EventLog
from .journal import rank

# The loader and the optimizer have ranges of their own.
_ANNOTATIONS = {"forward": "forward", "backward": "backward", "checkpoint": "checkpoint"}
_OTHER_PROFILERS = ("NSYS_PROFILING_SESSION_ID", "CUDA_INJECTION64_PATH", "NV_COMPUTE_PROFILER_PERFWORKS_DIR")


@contextlib.contextmanager
def _quiet_kineto() -> Iterator[None]:
    """Or it announces each start and stop on the job's stderr. It reads this once, as it starts."""
    is_ours = "KINETO_LOG_LEVEL" not in os.environ
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    try:
        yield
    finally:
        if is_ours:
            del os.environ["KINETO_LOG_LEVEL"]


class TorchProfiler:
    def __init__(self, path: str, steps: int, with_stack: bool) -> None:
        self._torch = torch = sys.modules["torch"]
        self._path, self._steps = path, 0
        kinds = torch.profiler.ProfilerActivity
        self._profile = torch.profiler.profile(
            activities=[kinds.CPU, kinds.CUDA] if torch.cuda.is_initialized() else [kinds.CPU],
            schedule=torch.profiler.schedule(wait=0, warmup=1, active=steps, repeat=1),
            on_trace_ready=self._export,
            with_stack=with_stack,
        )
        with _quiet_kineto():
            self._profile.start()

    def _export(self, profile: Any) -> None:
        if self._steps > 1:  # else it holds no whole step
            profile.export_chrome_trace(self._path)

    def step(self) -> None:
        self._steps += 1
        self._profile.step()

    def annotate(self, name: str) -> Callable[[], Any]:
        record = self._torch.autograd.profiler.record_function(name)
        record.__enter__()
        return lambda: record.__exit__(None, None, None)

    def stop(self) -> None:
        self._profile.stop()


class Window:
    def __init__(self, settings: dict[str, Any], log: EventLog) -> None:
        self._settings, self._log = settings, log
        self._first = settings["profiler_after"]
        self._last = self._first + settings["profiler_steps"] + 1  # the profiler warms up for a step
        self.end: int = self._last + 1 if settings["profiler_steps"] else 0
        self._profiler: Any = None
        self._pid = os.getpid()
        self.is_open = False
        self.is_acting = False  # so that its profiler is not taken for the script's
        self.disturbs = False  # until a step after it: other ranks wait while this one writes its trace

    def is_due(self, steps: int) -> bool:
        return self._first <= steps <= self.end

    def advance(self, steps: int, profiles_itself: bool) -> None:
        if steps == self._first and not profiles_itself and "torch" in sys.modules:
            self._act(self._open)
        elif self.is_open:
            self._act(self._profiler.step)
            if steps == self._last:
                self.close()
        else:
            self.disturbs = False

    def _open(self) -> None:
        if sys.modules["torch"].autograd._profiler_enabled() or any(map(os.environ.get, _OTHER_PROFILERS)):
            self._log.warn("other_profiler", "Another profiler was running, so frx recorded no timeline.")
            return
        name = f"rank{rank()}-{os.getpid()}.json" if rank() is not None else f"process{os.getpid()}.json"
        path = os.path.join(self._settings["profiler_folder"], name)
        if self._settings["backend"] == "cupti":
            from .cupti_profiler import CuptiProfiler

            self._profiler = CuptiProfiler(path)
        else:
            self._profiler = TorchProfiler(path, self._settings["profiler_steps"], self._settings["with_stack"])
        self.is_open = self.disturbs = True
        atexit.register(self.close)  # before torch's own clean-up, which crashes on an open window

    def annotate(self, phase: str) -> Callable[[], Any] | None:
        name = phase if self._settings["backend"] == "cupti" else _ANNOTATIONS.get(phase)
        return self._profiler.annotate(name) if name else None

    def close(self) -> None:
        if self.is_open and os.getpid() == self._pid:
            self.is_open = False
            self._act(self._profiler.stop)
            self._profiler = None

    def _act(self, action: Callable[[], None]) -> None:
        self.is_acting = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                action()
        except Exception as error:
            hint = " Install cupti-python beside the workload's torch." if isinstance(error, ImportError) else ""
            self._log.warn("profiler_failed", f"No timeline was recorded: {error!r}.{hint}")
        finally:
            self.is_acting = False
