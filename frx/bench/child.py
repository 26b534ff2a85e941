"""Run a job in a worker, so that a device fault or a hang is a result."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from frx.bench.job import Job, Outcome
from frx.bench.worker import RUNNING
from frx.device.driver import Identity, NoGpuError
from frx.errors import FrxError
from frx.rulebook.gpu import Gpu, resolve_gpu
from frx.rulebook.setup import Setup
from frx.table.observations import ReportedGpu

_HOST_WORK_S = 600  # making and comparing large buffers
_START = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('frx.bench.worker', run_name='__main__')"
)


@dataclass(frozen=True)
class Device:
    identity: Identity
    start_up_s: float

    def gpu(self, setup: Setup) -> Gpu:
        own = self.identity
        return resolve_gpu(ReportedGpu(own.name, own.cc, own.sms, None, own.memory_clock, own.bus_bits), setup)

    def as_target(self, setup: Setup) -> Setup:
        """Predictions are for the GPU that does the timing."""
        asked = setup.model
        suffix = asked.suffix if asked and asked.cc == self.identity.cc else ""
        for name in (self.identity.name, self.identity.cc):
            try:
                return replace(setup, model=replace(setup.book.specs.model(name), suffix=suffix))
            except FrxError:
                continue
        return setup


@dataclass
class _Watch:
    running: int = -1
    since: float = field(default_factory=time.monotonic)
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=1))

    def follow(self, output: IO[bytes]) -> None:
        for line in output:
            _, mark, number = line.partition(RUNNING)  # a kernel's printf may share the line
            if mark and number.strip().lstrip(b"-").isdigit():
                self.since, self.running = time.monotonic(), int(number)
            elif line.strip():
                self.last_lines.append(line.decode(errors="replace").strip()[:300])


def worker_command(job: Job | None, folder: Path) -> list[str]:
    (folder / "job").write_bytes(pickle.dumps(job))
    root = Path(__file__).resolve().parents[2]
    return [sys.executable, "-P", "-c", _START, str(root), str(folder / "job"), str(folder / "answer")]


def find_device() -> Device | NoGpuError:
    answer = _ask(None, 60)
    if isinstance(answer, Outcome):
        return NoGpuError(f"no GPU can be used: {answer.error}")
    return answer if isinstance(answer, NoGpuError) else Device(*answer)


def run_job(job: Job) -> Outcome:
    answer = _ask(job, job.plan.timeout_s if job.plan else _HOST_WORK_S)
    if not isinstance(answer, Outcome) or answer.error:
        raise FrxError(answer.error if isinstance(answer, Outcome) else str(answer))
    return answer


def _ask(job: Job | None, timeout_s: float) -> Any:
    watch, has_hung = _Watch(), False
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("CUDA_LAUNCH_BLOCKING", None)  # it would put the host's time between the events
    pipes: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with tempfile.TemporaryDirectory(prefix="frx-") as name:
        with subprocess.Popen(worker_command(job, Path(name)), env=environment, **pipes) as process:
            reader = threading.Thread(target=watch.follow, args=(process.stdout,), daemon=True)
            reader.start()
            try:
                while reader.is_alive() and not has_hung:
                    reader.join(0.1)
                    limit = _HOST_WORK_S if job and watch.running < 0 else timeout_s
                    has_hung = time.monotonic() - watch.since > limit
            except BaseException:
                process.kill()
                raise
            if has_hung:
                process.kill()
                reader.join(5)
        if not has_hung and Path(name, "answer").exists():
            return pickle.loads(Path(name, "answer").read_bytes())
    ended = f"the process that held the GPU ended with status {process.returncode}"
    reason = f"it did not finish within {limit:g} s (--timeout)" if has_hung else ": ".join([ended, *watch.last_lines])
    if watch.running < 0:
        return Outcome(error=reason)
    return Outcome(failures={watch.running: ("hang" if has_hung else "fault", reason)})
