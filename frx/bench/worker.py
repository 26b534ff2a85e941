"""The process that holds the GPU. It is not frx's own, since a fault spoils its context and a hang needs it killed.

It is given the paths of a pickled job and of its answer. Each line that it writes names the kernel that is running.
"""

from __future__ import annotations

import os
import pickle
import statistics
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from frx.bench.buffers import Bytes
from frx.bench.job import Job, Outcome
from frx.bench.sampling import Plan, sample
from frx.bench.stand import Stand
from frx.device.driver import Driver, DriverError, Identity, NoGpuError
from frx.device.nvml import Nvml
from frx.errors import FrxError

RUNNING = b"frx-running "
_FLOOR_SAMPLES = 11


class _Session:
    def __init__(self, job: Job, driver: Driver) -> None:
        self._job, self._driver = job, driver
        self._timers: dict[int, Callable[[], float]] = {}
        self._running: int | None = None
        self.outcome = Outcome()

    def run(self) -> None:
        try:
            self._stand = Stand(self._driver, self._job.buffers)
            if self._job.plan:
                self._measure(self._job.plan)
            else:
                self._stand.seed(0)
                self._launch(0)
        except DriverError as error:
            if self._running is None:
                self.outcome.error = f"the buffers could not be set up: {error}"
            else:
                self.outcome.failures[self._running] = ("fault", str(error))
        except FrxError as error:
            self.outcome.error = str(error)
        except MemoryError:
            self.outcome.error = "the buffers do not fit the host's memory"
        if 0 in self.outcome.failures or self._running is not None:
            self.outcome.times = {}

    def _launch(self, at: int) -> float:
        self._running = at
        os.write(1, RUNNING + b"%d\n" % at)
        if at not in self._timers:
            self._timers[at] = self._stand.timer(self._job.kernels[at])
        seconds = self._timers[at]()
        os.write(1, RUNNING + b"-1\n")
        self._running = None
        return seconds

    def _right(self) -> list[int]:
        return [at for at in range(len(self._job.kernels)) if at not in self.outcome.failures]

    def _measure(self, plan: Plan) -> None:
        self._check(0)
        timed = self._right()
        if len(timed) < 2 or timed[0]:
            return
        self._stand.late_launches = 0
        times = sample([partial(self._launch, at) for at in timed], plan)
        self._read_clocks()
        if self._stand.late_launches > len(timed) * len(times[0]) / 5:
            message = "The host often queued a launch too late, so the times include some of its own."
            self.outcome.notes.append(("late_launches", message))
        self.outcome.floor_s = statistics.median(self._stand.floor() for _ in range(_FLOOR_SAMPLES))
        self._check(1)
        self.outcome.times = {at: own for at, own in zip(timed, times, strict=True) if at in self._right()}

    def _check(self, turn: int) -> None:
        """The baseline too is run again, since one that disagrees with itself can judge no other."""
        stand = self._stand
        stand.seed(turn)
        self._launch(0)
        expected = stand.results()
        if not turn:
            self._survey(expected)
        for at in self._right():
            self._launch(at)
            actual, before = stand.results(), stand.inputs
            damage = next(filter(None, (one.damage(before[one.name], actual[one.name]) for one in stand.buffers)), None)
            outputs = (one for one in stand.buffers if one.is_output)
            differences = (one.difference(before[one.name], expected[one.name], actual[one.name]) for one in outputs)
            if reason := damage or next(filter(None, differences), None):
                again = "it does not repeat its own result, as with a race or too tight a tolerance; "
                reason = "after timing, on new inputs, " * turn + again * (not at and not damage) + reason
                self.outcome.failures[at] = ("wrong", reason)
                if not at:
                    return

    def _survey(self, expected: dict[str, Bytes]) -> None:
        """A baseline that gives nothing to compare would let any kernel pass."""
        baseline, moved, is_telling = self._job.kernels[0], 0, False
        for buffer in (one for one in self._stand.buffers if one.name in baseline.arguments):
            written = buffer.changed(self._stand.inputs[buffer.name], expected[buffer.name])
            moved += buffer.size_bytes * (buffer.init is not None) + int(written.sum()) * buffer.stored.itemsize
            if not buffer.is_output:
                continue
            useful = int((written & np.isfinite(buffer.values(expected[buffer.name]))).sum())
            is_telling |= bool(useful)
            if useful < buffer.size and not buffer.init:
                message = (
                    f"The baseline writes a finite value to only {useful:,} of the {buffer.size:,} in {buffer.name}."
                )
                self.outcome.notes.append(("partly_checked", message))
        self.outcome.bytes_moved = moved
        if not is_telling:
            raise FrxError(
                f"{baseline.label} writes no finite value to its outputs, so there is nothing to compare. Check the "
                "launch; if the kernel adds to an output, give that buffer init: zeros"
            )

    def _read_clocks(self) -> None:
        nvml, own = Nvml(), self._driver.identity().uuid
        for card in (card for card in nvml.cards if card.uuid == own):
            *_, clock, _, reasons = nvml.sample(card)
            self.outcome.sm_clock = clock and clock * 1e6
            self.outcome.throttle_bits = reasons and int(reasons, 16)
        nvml.close()


def _answer(job: Job | None) -> Outcome | tuple[Identity, float] | NoGpuError:
    """Without a job: the GPU, and how long its context takes to make."""
    start = time.perf_counter()
    try:
        driver = Driver()
    except NoGpuError as error:
        return error
    if not job:
        return driver.identity(), time.perf_counter() - start
    session = _Session(job, driver)
    session.run()
    return session.outcome


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    Path(sys.argv[2]).write_bytes(pickle.dumps(_answer(pickle.loads(Path(sys.argv[1]).read_bytes()))))
