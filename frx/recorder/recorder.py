"""The state of one recorded process. Hooks call it, and a fault in it only ends the recording."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import sys
import threading
from collections.abc import Callable
from threading import get_ident
from typing import Any, TypeVar, cast

from .boundaries import Boundaries
from .clock import OTHER, WAITS, Clock
from .events import EventLog
from .frames import user_places
from .journal import Journal, rank
from .skim import Skim
from .stacks import StackSampler
from .stream_timer import StreamTimer
from .tally import Tally
from .window import Window

Method = TypeVar("Method", bound=Callable[..., Any])
_STALLS = frozenset(("input", "checkpoint", "compile", "communication"))
_WORK = frozenset(("forward", "backward", "optimizer"))
_MOST_TENSORS, _MOST_LOADERS = 8, 64


def guarded(method: Method) -> Method:
    @functools.wraps(method)
    def call(self: Recorder, *arguments: Any) -> Any:
        try:
            return method(self, *arguments)
        except Exception as error:
            self.fail(error)

    return cast(Method, call)


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.compiling: Callable[[], bool] = bool  # torch's own test, once there is one
        self.profiles_itself = False
        self.overrides: Any = None  # in a trial of `frx tune`
        self.configure(settings)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def configure(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.log = EventLog(settings["events"])
        self.clock = Clock()
        self.thread: int | None = threading.main_thread().ident  # only the loop's thread is timed; None is off
        self.idle = True  # in no phase
        self.skim: Skim | None = None  # while only waits and updates are followed
        self.journal = Journal(self.log, settings["single_steps"])
        self.boundaries = Boundaries(self.clock, self._cut, self._emit)
        self.window = Window(settings, self.log)
        self._sampler = StackSampler(self.log, settings["stack_samples"], lambda: (self.thread, self.clock.phase))
        self._timed = _STALLS | _WORK if settings["time_phases"] else _STALLS
        self._open: list[tuple[str, Any, Any]] = []  # a phase, its first event, and its range in the profiler
        self._fetches: dict[int, Any] = {}  # by loader, the line that last waited for it
        self._steps = 0
        skims = settings["detail_every"] > 1 and not settings.get("markers") and not settings.get("stop_after")
        self._skim_from = max(settings["single_steps"], self.window.end) if skims else math.inf
        self._begun = self._finishes = False

    def _forked(self) -> None:
        if self.thread is not None:
            self._inherited = (self.window, self.journal)  # freeing a profiler or a CUDA event would crash a child
            self.configure(self.settings)
            self.thread = get_ident()

    def fail(self, error: Exception) -> None:
        self.thread = None
        with contextlib.suppress(Exception):
            self.log.warn("recorder_failed", f"The recorder failed, and the job went on without it: {error!r}.")
        with contextlib.suppress(Exception):
            self.window.close()

    def is_timing(self) -> bool:
        return get_ident() == self.thread and self.clock.phase not in WAITS

    @guarded
    def enter(self, phase: str, call: str = "") -> bool:
        """Whether `leave` is due. A wait names its `call`, and is charged to the user's line."""
        if get_ident() != self.thread or self.clock.phase in WAITS:
            return False
        if not self._begun and (phase == "input" or phase not in WAITS) and not self.begin():
            return False
        place = user_places(sys._getframe(), 1) if call else ()
        self.clock.enter(phase, (phase, call, *(place[0] if place else (None, None, None))) if call else None)
        self.idle = phase == OTHER
        timer = self.journal.timer
        event = timer.mark() if timer and phase in self._timed else False
        self._open.append((phase, event, self.window.annotate(phase) if self.window.is_open else None))
        return True

    @guarded
    def leave(self) -> None:
        if self._open:
            phase, event, annotation = self._open.pop()
            if annotation:
                annotation()
            if event is not False and self.journal.timer:
                self.journal.timer.measure(self.clock.tally, phase, event)
            self.clock.leave()
            self.idle = self.clock.phase == OTHER

    def fetch(self, loader: int, iterator: Any, fetch: Callable[[Any], Any], name: str) -> Any:
        if not self.skim:
            self.tell("fetching", loader)
        elif self.idle and not self.journal.timer and get_ident() == self.thread and loader in self._fetches:
            self.clock.enter("input", self._fetches[loader])  # the shortest way that is still exact
            try:
                return fetch(iterator)
            finally:
                self.clock.leave()
        if not self.enter("input", name):
            return fetch(iterator)
        if len(self._fetches) < _MOST_LOADERS:
            self._fetches[loader] = self.clock.wait
        try:
            batch = fetch(iterator)
        finally:
            self.leave()
        if not self.skim:
            self.tell("fetched", loader, iterator)
            self.saw_batch(batch, True)
        return batch

    @guarded
    def updated(self, optimizer: int) -> None:
        if not self.skim:
            self.tell("updated", optimizer)
        elif self.skim.count_step(self.clock):
            self._end_skim()

    def _end_skim(self) -> None:
        skim, self.skim = self.skim, None
        if skim and skim.count:
            self._steps += skim.count
            self.journal.add(skim.finished(self._cut(), self.clock.tally, _WORK))

    @guarded
    def flush(self) -> None:
        self._end_skim()
        self.journal.flush()

    @guarded
    def begin(self) -> bool:
        """The first step starts with the first batch or model call."""
        data = sys.modules.get("torch.utils.data")
        if data and data.get_worker_info():
            self.thread = None
        elif not self._begun:
            self._begun = True
            self.finish_at_exit()
            torch = getattr(sys.modules.get("torch"), "__version__", None)
            self.log.write("process", rank=rank(), python=sys.version.split()[0], torch=torch and str(torch))
            self._write_outside("before")
        return self.thread is not None

    def finish_at_exit(self) -> None:
        if not self._finishes:
            self._finishes = True
            atexit.register(self.finish)
            if utilities := sys.modules.get("multiprocessing.util"):  # a forked process skips atexit
                utilities.Finalize(None, self.finish, exitpriority=100)

    @guarded
    def adopt_thread(self) -> None:
        """The loop may run on another thread than the main one."""
        if self.thread is not None and self.boundaries.kind == "pass" and not self._open:
            self.thread = get_ident()

    @guarded
    def tell(self, event: str, *arguments: Any) -> None:
        """Pass on what may end a step."""
        if self.is_timing():
            getattr(self.boundaries, event)(*arguments)

    @guarded
    def saw_batch(self, batch: Any, is_from_loader: bool) -> None:
        tally = self.clock.tally
        tensors = _tensors(batch, 3)[:_MOST_TENSORS] if is_from_loader or tally.shapes is None else ()
        if tensors:
            tally.shapes = [tuple(map(int, tensor.shape)) for tensor in tensors if not getattr(tensor, "is_nested", 0)]
            if is_from_loader and tally.shapes and tally.shapes[0]:
                tally.samples = (tally.samples or 0) + tally.shapes[0][0]
            self.saw_tensor(tensors[0])

    @guarded
    def saw_loss(self, loss: Any) -> None:
        self.saw_tensor(loss)
        if isinstance(loss, (int, float)):
            self.clock.tally.loss = float(loss)
        elif type(loss) is getattr(sys.modules.get("torch"), "Tensor", None) and loss.numel() == 1:
            if loss.is_cuda and self.journal.timer:
                self.journal.timer.read_loss(self.clock.tally, loss)
            elif loss.is_cpu:
                with contextlib.suppress(RuntimeError, TypeError):  # a complex one, or one inside vmap
                    self.clock.tally.loss = float(sys.modules["torch"].Tensor.__base__.item(loss))  # past our own hook

    @guarded
    def saw_tensor(self, tensor: Any) -> None:
        """Events go to the device that the job uses. Any other would get a context."""
        if not self.journal.timer and getattr(tensor, "is_cuda", False):
            timer = self.journal.timer = StreamTimer(sys.modules["torch"], tensor.device)
            self.log.write("device", **timer.identity())
        elif getattr(tensor, "is_mps", False) or getattr(tensor, "is_xpu", False):
            self.log.warn("other_device", "The job runs on a device that is not CUDA's, so only the host is timed.")

    def _cut(self) -> Tally:
        done = self.clock.cut()
        self.clock.tally.gpu_timed = self.journal.timer is not None
        self.clock.tally.profiled = self.window.disturbs
        return done

    def _emit(self, tally: Tally, counts: bool) -> None:
        if counts and self.overrides:
            self.overrides.step_ends(self._steps + 1, tally)
        self.journal.add(tally)
        if counts and self.thread is not None:
            self._steps += 1
            if self._steps == self.settings.get("stop_after"):
                self._stop()
            if self._steps == 2:
                self._sampler.start(sharp=bool(self.settings.get("stop_after")))
            if self.window.is_due(self._steps):
                self.clock.settle()
                self.window.advance(self._steps, self.profiles_itself)
                self.clock.tally.profiled |= self.window.disturbs
                self.clock.skip()
            elif self._steps >= self._skim_from and self.boundaries.is_regular:
                self.skim = Skim(tally, self.settings["detail_every"] - 1)

    def _write_outside(self, when: str) -> None:
        fields = self._cut().fields()
        self.log.write("outside", when=when, **{k: fields[k] for k in ("duration_ns", "ranges") if k in fields})

    @guarded
    def finish(self) -> None:
        if self.thread is None or not self._finishes:
            return
        self.thread = None
        self._end_skim()
        self.clock.tally.profiled |= self.window.disturbs
        self.boundaries.finish()
        self._write_outside("after")
        self._sampler.stop()
        self.window.close()
        self.journal.flush()
        if self.overrides:
            self.overrides.report()
        self.log.write("exit", steps=self._steps)

    def _stop(self) -> None:
        """At once: an exception could be caught, and clean-up code may evaluate, save or upload."""
        self.finish()
        self.log.write("stopped")
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os._exit(0)


def _tensors(value: Any, depth: int) -> list[Any]:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return [value]
    value = getattr(value, "__dict__", {}).get("data", value)  # a UserDict, as tokenizers return
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return [tensor for item in items[:_MOST_TENSORS] for tensor in _tensors(item, depth - 1)] if depth else []
