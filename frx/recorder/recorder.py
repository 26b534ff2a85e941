"""The state of one recorded process. Hooks call it, and a fault in it only ends the recording."""

from __future__ import annotations

import atexit
import contextlib
import math
import os
import sys
import threading
from collections.abc import Callable
from threading import get_ident
from time import perf_counter
from typing import Any

from .boundaries import Boundaries
from .clock import OTHER, WAITS, Clock
from .events import EventLog
from .frames import user_places
from .guard import guarded, is_inside_the_recorder
from .journal import Journal, rank
from .observer import Observer
from .skim import Skim
from .stacks import StackSampler
from .tally import Tally
from .window import Window

_STALLS = frozenset(("input", "checkpoint", "compile", "communication"))
_WORK = frozenset(("forward", "backward", "optimizer"))
# Where steps are brief, only the first ones and then every few are looked at closely.
_CLOSE_STEPS, _CLOSE_EVERY, _BRIEF_STEP_S = 100, 13, 0.02
_MOST_LOADERS = 64
_MOST_SKIMMED_FETCHES = 4096


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.compiling: Callable[[], bool] = bool  # torch's own test, once there is one
        self.set_dynamo: Callable[[Any], Any] | None = None  # likewise, once something is compiled
        self.overrides: Any = None  # in a trial of `frx tune`
        self.in_backward = False
        self.captures = 0  # of CUDA graphs, under way on any thread
        self.is_data_parallel = False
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
        self.looks_closely = True  # at the loss, and for the line that fetches a batch
        self.own_time_s = 0.0
        self.journal = Journal(self.log, settings["single_steps"])
        self.observer = Observer(self.journal, self.log, self.is_off_limits)
        self.boundaries = Boundaries(self.clock, self._cut, self._emit, self.log)
        self.window = Window(settings, self.log, self._interrupted)
        self._sampler = StackSampler(self.log, settings["stack_samples"], self._sampled)
        self._timed = _STALLS | _WORK if settings["time_phases"] else _STALLS
        self._open: list[tuple[str, Any, Any]] = []  # a phase, its first event, and its range in the profiler
        self._fetches: dict[int, Any] = {}  # by loader, the line that last waited for it
        self._steps = 0
        skims = settings["detail_every"] > 1 and not settings.get("markers") and not settings.get("stop_after")
        self._skim_from = max(settings["single_steps"], self.window.end) if skims else math.inf
        self._begun = self._finishes = False

    def _sampled(self) -> tuple[int | None, str, bool]:
        return self.thread, self.clock.phase, self.journal.timer is not None

    @guarded
    def _forked(self) -> None:
        self.window.leave_to_parent()
        if self.thread is not None:
            inherits_cuda = self.journal.timer is not None or not self.observer.may_use_cuda
            self.configure(self.settings)
            self.observer.may_use_cuda = not inherits_cuda
            self.thread = get_ident()

    def fail(self, error: Exception) -> None:
        self.thread = None
        with contextlib.suppress(Exception):
            self.log.warn("recorder_failed", f"The recorder failed, and the job went on without it: {error!r}.")
        with contextlib.suppress(Exception):
            if not self.is_off_limits():  # else its deadline closes it
                self.window.close(job_goes_on=True)

    def is_off_limits(self) -> bool:
        """Return whether backward or a graph capture is under way. The recorder does nothing until they end."""
        if self.in_backward or self.captures:
            return True
        return self.journal.timer is not None and bool(sys.modules["torch"].cuda.is_current_stream_capturing())

    def is_timing(self) -> bool:
        if get_ident() != self.thread or self.in_backward or self.captures or self.clock.phase in WAITS:
            return False
        return self.journal.timer is None or not self.is_off_limits()

    @guarded
    def enter(self, phase: str, call: str = "") -> bool:
        """Begin a phase, and return whether `leave` is due. A wait names its `call`, and is charged to a line."""
        return self.is_timing() and self._enter(phase, call)

    def _enter(self, phase: str, call: str = "", wait: Any = None) -> bool:
        if not self._begun and (phase == "input" or phase not in WAITS) and not self.begin():
            return False
        if self.window.is_overdue:
            self._close_overdue_window()
        if self.skim:
            self.skim.note_whole_steps(self.clock.tally)
        if call and not wait:
            places = user_places(sys._getframe(), 1)
            wait = (phase, call, *(places[0] if places else (None, None, None)))
        self.clock.enter(phase, wait)
        self.idle = phase == OTHER
        timer = self.journal.timer
        event = False
        if timer and (phase in self._timed or (phase == "backward" and self.is_data_parallel)):
            event = timer.mark()
        self._open.append((phase, event, self.window.annotate(phase) if self.window.is_open else None))
        return True

    @guarded
    def leave(self, result: Any = None) -> None:
        """End the innermost phase. A model's `result` can show the GPU, where its inputs were on the host."""
        self._leave()
        if result is not None and not self._steps:
            self.observer.find_gpu(result)

    def _leave(self) -> None:
        if self._open:
            phase, event, end_annotation = self._open.pop()
            if end_annotation:
                end_annotation()
            if event is not False and self.journal.timer:
                self.journal.timer.measure(self.clock.tally, phase, event)
            self.clock.leave()
            self.idle = self.clock.phase == OTHER

    @guarded
    def enter_model(self, phase: str, model: int, inputs: Any) -> bool:
        """Begin the call of a whole model or the replay of a graph, and return whether `leave` is due."""
        if not self.is_timing():
            return False
        self.boundaries.calling(model)
        if self.clock.tally.shapes is None:
            self.observer.note_batch(self.clock.tally, inputs, False)
        return self._enter(phase)

    @guarded
    def enter_backward(self, loss: Any) -> bool:
        """Begin backward, and return whether `leave` is due."""
        if not self.is_timing():
            return False
        self.boundaries.learning()
        if self.looks_closely and not self.skim:
            self._note_loss(loss)
        return self.idle and self._enter("backward")

    def fetch(self, loader: int, iterator: Any, fetch: Callable[[Any], Any], name: str) -> Any:
        skim = self.skim
        is_known = self.idle and loader in self._fetches and get_ident() == self.thread
        if skim and is_known and not self.journal.timer and len(skim.fetches) < _MOST_SKIMMED_FETCHES:
            self.clock.phase = "input"  # the shortest way that is still exact
            start = perf_counter()
            try:
                return fetch(iterator)
            finally:
                skim.fetches.append((self._fetches[loader], start, perf_counter()))
                self.clock.phase = OTHER
        if not self._enter_fetch(loader, name):
            return fetch(iterator)
        try:
            batch = fetch(iterator)
        except BaseException:
            self.leave()
            raise
        self._leave_fetch(loader, iterator, batch)
        return batch

    @guarded
    def _enter_fetch(self, loader: int, name: str) -> bool:
        if not self.is_timing():
            return False
        if not self.skim:
            self.boundaries.fetching(loader, self.journal.timer is not None)
        if not self._enter("input", name, None if self.looks_closely else self._fetches.get(loader)):
            return False
        if len(self._fetches) < _MOST_LOADERS:
            self._fetches[loader] = self.clock.wait
        return True

    @guarded
    def _leave_fetch(self, loader: int, iterator: Any, batch: Any) -> None:
        self._leave()
        if not self.skim:
            self.boundaries.fetched(loader, iterator)
            self.observer.note_batch(self.clock.tally, batch, True, self.looks_closely)

    def updated(self, optimizer: int) -> None:
        skim = self.skim
        if not skim:
            self._end_step(optimizer)
        elif self.is_timing():
            skim.step_ends.append(perf_counter())
            if len(skim.step_ends) >= skim.length:
                self._end_skim()

    @guarded
    def _end_step(self, optimizer: int) -> None:
        if self.is_timing():
            self.boundaries.updated(optimizer)

    @guarded
    def _end_skim(self) -> None:
        skim, self.skim = self.skim, None
        if skim and skim.step_ends:
            self._steps += len(skim.step_ends)
            self.journal.add(skim.finished(self._cut(), self.clock.tally, _WORK))

    @guarded
    def flush(self) -> None:
        self._end_skim()
        self.journal.flush()

    @guarded
    def begin(self) -> bool:
        """Start the first step, with the first batch or model call. Return whether this process is recorded."""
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

    def adopt_thread(self) -> None:
        """Take the calling thread for the loop's, which need not be the main one."""
        if self.thread is not None and self.boundaries.kind == "pass" and not self._open and not self.in_backward:
            self.thread = get_ident()

    @guarded
    def tell(self, event: str, *arguments: Any) -> None:
        """Pass on what may end a step."""
        if self.is_timing():
            getattr(self.boundaries, event)(*arguments)

    @guarded
    def saw_batch(self, batch: Any, counts_samples: bool) -> None:
        if counts_samples or self.clock.tally.shapes is None:
            self.observer.note_batch(self.clock.tally, batch, counts_samples)

    @guarded
    def saw_loss(self, loss: Any) -> None:
        self._note_loss(loss)

    def _note_loss(self, loss: Any) -> None:
        """Read the loss, unless that would show in the script's own profile."""
        if not (self.window.gives_way and sys.modules["torch"].autograd._profiler_enabled()):
            self.observer.note_loss(self.clock.tally, loss)

    @guarded
    def saw_gpu(self) -> None:
        """Take the current device for the job's."""
        torch = sys.modules["torch"]
        self.observer.use_gpu(torch.device("cuda", torch.cuda.current_device()))

    def _cut(self) -> Tally:
        done = self.clock.cut()
        self.clock.tally.gpu_timed = self.journal.timer is not None
        self.clock.tally.profiled = self.window.disturbs
        return done

    def _emit(self, tally: Tally, counts: bool) -> None:
        if counts and self.overrides:
            self.overrides.step_ends(self._steps + 1, tally)
        step_s = tally.duration
        self.journal.add(tally)
        if not counts or self.thread is None:
            return
        self._steps += 1
        if self._steps >= _CLOSE_STEPS:
            is_trial = "stop_after" in self.settings
            self.looks_closely = is_trial or tally.duration > _BRIEF_STEP_S or not self._steps % _CLOSE_EVERY
        if self._steps == self.settings.get("stop_after"):
            self._stop()
        if self._steps == 2:
            self._sampler.start(sharp=bool(self.settings.get("stop_after")))
        if self._steps <= self.window.end:
            self.clock.settle()
            self.window.advance(self._steps, step_s, self.journal.timer is not None)
            self.clock.tally.profiled |= self.window.disturbs
            self.clock.skip()
        elif self._steps >= self._skim_from and self.boundaries.is_regular:
            self.looks_closely = True  # in the next step that is not skimmed
            self.skim = Skim(tally, self.settings["detail_every"] - 1)

    def _interrupted(self) -> None:
        """Close an overdue window from wherever the main thread is, if that is a safe place."""
        if not is_inside_the_recorder():
            self._close_window_if_safe()

    @guarded
    def _close_window_if_safe(self) -> None:
        if self.window.is_overdue and self.clock.phase != "compile" and not self.is_off_limits():
            self._close_overdue_window()

    def _close_overdue_window(self) -> None:
        self.clock.settle()
        self.window.close_overdue()
        self.clock.skip()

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
        bookkeeping_s = max(self.own_time_s - self.window.paused_s, 0.0)
        self.window.close()
        self.journal.flush()
        if self.overrides:
            self.overrides.report()
        self.log.write("exit", steps=self._steps, bookkeeping_ns=int(bookkeeping_s * 1e9))

    def _stop(self) -> None:
        """End a trial at once: an exception could be caught, and clean-up code may evaluate, save or upload."""
        self.finish()
        self.log.write("stopped")
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os._exit(0)
