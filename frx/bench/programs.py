"""The runner for whole programs."""

from __future__ import annotations

import contextlib
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from frx.bench.result import Bench
from frx.bench.sampling import Plan, sample
from frx.table.table import Note

_TIME = re.compile(rb"^FRX_KERNEL_US:[ \t]*(\S*)", re.MULTILINE)
_RESULT = re.compile(rb"^FRX_RESULT:(.*)", re.MULTILINE)
_LEAST_RUNS = 6


class _FailedError(Exception):
    """Which program, its status, and the reason."""


@dataclass
class _Runs:
    programs: Sequence[Path]
    timeout_s: float
    tolerance: float
    uses_lines: bool = False
    has_line: dict[int, bool] = field(default_factory=dict)
    answers: dict[int, list[str]] = field(default_factory=dict)  # of each program's first run

    def time(self, at: int) -> float:
        seconds, out = self._run(at)
        lines = [_number(text.decode(errors="replace")) for text in _TIME.findall(out)]
        self.has_line.setdefault(at, bool(lines))
        answer = [
            word for line in _RESULT.findall(out) for word in line.decode(errors="replace").replace(",", " ").split()
        ]
        self.answers.setdefault(at, answer)
        if self.answers[0] and self.answers[at] and (problem := self._difference(answer)):
            raise _FailedError(at, "wrong", "it does not repeat its own result: " * (not at) + problem)
        if self.uses_lines and not (lines and all(value and 0 < value < math.inf for value in lines)):
            raise _FailedError(at, "failed", "its FRX_KERNEL_US: line is missing, or holds no time above 0")
        return sum(filter(None, lines)) / 1e6 if self.uses_lines else seconds

    def _difference(self, answer: list[str]) -> str | None:
        if len(answer) != len(self.answers[0]):
            return f"its FRX_RESULT: has {len(answer)} values, and the baseline's {len(self.answers[0])}"
        for theirs, ours in zip(self.answers[0], answer, strict=True):
            one, other = _number(theirs), _number(ours)
            is_exact = one is None or other is None or all(word.lstrip("-").isdecimal() for word in (theirs, ours))
            if theirs != ours if is_exact else not math.isclose(one or 0, other or 0, rel_tol=self.tolerance):
                return f"its FRX_RESULT: has {ours[:40]}, where the baseline's has {theirs[:40]}"
        return None

    def _run(self, at: int) -> tuple[float, bytes]:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            start = time.perf_counter()
            process = subprocess.Popen(
                [self.programs[at]], stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
            alarm = threading.Timer(self.timeout_s, process.kill)  # wait() with a time-out polls, and rounds times up
            try:
                alarm.start()
                status, seconds = process.wait(), time.perf_counter() - start
            finally:
                alarm.cancel()
                process.kill()
                with contextlib.suppress(OSError):
                    if sys.platform != "win32":
                        os.killpg(process.pid, signal.SIGKILL)
            for file in (out, err):
                file.seek(0)
            printed = out.read()
            if status and seconds >= self.timeout_s:
                raise _FailedError(at, "hang", f"it did not finish within {self.timeout_s:g} s (--timeout)")
            if status:
                words = (err.read().strip() or printed.strip()).decode(errors="replace").splitlines()[-1:]
                raise _FailedError(at, "failed", ": ".join([f"it ended with status {status}", *words])[:300])
            return seconds, printed


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def program_bench(bench: Bench, programs: Sequence[Path], plan: Plan, limits: Mapping[str, float]) -> Bench:
    runs = _Runs(programs, plan.timeout_s, limits["tolerance_float"])
    timers = [partial(runs.time, at) for at in range(2)]
    try:
        for timer in timers:  # the first warm-up also shows what each prints
            timer()
        runs.uses_lines = all(runs.has_line.values())
        warm_ups = max(plan.warm_up_rounds - 1, 0)
        before, after = sample(timers, replace(plan, warm_up_rounds=warm_ups, warm_up_s=0, least_rounds=_LEAST_RUNS))
    except _FailedError as failure:
        return bench.with_failure(*failure.args)
    basis = "program_line" if runs.uses_lines else "wall_clock"
    bench = replace(bench, basis=basis, checked=all(runs.answers.values()))
    bench = bench.with_times(before, after, plan.confidence, limits)
    if not bench.checked:
        message = "The answers were not compared. For that, both programs print a line such as FRX_RESULT: <checksum>."
        bench = bench.noting(Note("not_checked", message))
    if not runs.uses_lines and any(runs.has_line.values()):
        bench = bench.noting(Note("one_sided_line", "Only one program prints FRX_KERNEL_US:, so it is not used."))
    if not runs.uses_lines and bench.start_up_s and bench.is_dwarfed_by(bench.start_up_s, limits):
        message = (
            f"Starting CUDA takes {bench.start_up_s * 1e3:.0f} ms here, which can hide a difference between kernels. "
            "Time them in the programs: `frx bench --emit-harness` writes a header for that."
        )
        bench = bench.noting(Note("start_up_hides", message))
    return bench
