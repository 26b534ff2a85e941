"""Time two whole programs, and compare the results that they print."""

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
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from frx.bench.result import Bench
from frx.bench.sampling import Plan, sample
from frx.table.table import Note

_TIME = re.compile(rb"^FRX_KERNEL_US:[ \t]*(\S*)", re.MULTILINE)
_RESULT = re.compile(rb"^FRX_RESULT:(.*)", re.MULTILINE)


class _ProgramError(Exception):
    def __init__(self, side: int, status: str, reason: str) -> None:
        super().__init__(reason)
        self.side = side  # 0 for the baseline
        self.status = status
        self.reason = reason


@dataclass
class _ProgramTimer:
    programs: Sequence[Path]
    timeout_s: float
    tolerance: float
    uses_time_lines: bool = False
    # By side, from the first run of each program.
    has_time_line: dict[int, bool] = field(default_factory=dict)
    answers: dict[int, list[str]] = field(default_factory=dict)

    def time(self, side: int) -> float:
        """Run a program, check its answer, and return its seconds."""
        wall_s, output = self._run(side)
        self._check_answer(side, output)
        microseconds = [_number(text.decode(errors="replace")) for text in _TIME.findall(output)]
        self.has_time_line.setdefault(side, bool(microseconds))
        if not self.uses_time_lines:
            return wall_s
        valid = [value for value in microseconds if value and 0 < value < math.inf]
        if not valid or len(valid) < len(microseconds):
            raise _ProgramError(side, "failed", "its FRX_KERNEL_US: line is missing, or holds no time above 0")
        return sum(valid) / 1e6

    def _check_answer(self, side: int, output: bytes) -> None:
        answer = b" ".join(_RESULT.findall(output)).decode(errors="replace").replace(",", " ").split()
        self.answers.setdefault(side, answer)
        expected = self.answers[0]
        if not expected or not self.answers[side]:
            return
        if difference := _difference(expected, answer, self.tolerance):
            reason = difference if side else f"it does not repeat its own result: {difference}"
            raise _ProgramError(side, "wrong", reason)

    def _run(self, side: int) -> tuple[float, bytes]:
        """Return a program's wall time and what it printed."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            status, seconds = _run_timed(self.programs[side], out, err, self.timeout_s)
            out.seek(0)
            output = out.read()
            if not status:
                return seconds, output
            if seconds >= self.timeout_s:
                raise _ProgramError(side, "hang", f"it did not finish within {self.timeout_s:g} s (--timeout)")
            err.seek(0)
            complaint = err.read().strip() or output.strip()
        last_line = complaint.decode(errors="replace").splitlines()[-1:]
        raise _ProgramError(side, "failed", ": ".join([f"it ended with status {status}", *last_line])[:300])


def _run_timed(program: Path, out: IO[bytes], err: IO[bytes], timeout_s: float) -> tuple[int, float]:
    """Return a program's exit status and wall time. Nothing that it started outlives it."""
    start = time.perf_counter()
    process = subprocess.Popen([program], stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
    alarm = threading.Timer(timeout_s, process.kill)  # wait() with a time-out polls, and rounds times up
    try:
        alarm.start()
        status = process.wait()
        return status, time.perf_counter() - start
    finally:
        alarm.cancel()
        process.kill()
        with contextlib.suppress(OSError):
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)


def _difference(expected: Sequence[str], answer: Sequence[str], tolerance: float) -> str | None:
    if len(answer) != len(expected):
        return f"its FRX_RESULT: has {len(answer)} values, and the baseline's {len(expected)}"
    for theirs, ours in zip(expected, answer, strict=True):
        if not _agree(theirs, ours, tolerance):
            return f"its FRX_RESULT: has {ours[:40]}, where the baseline's has {theirs[:40]}"
    return None


def _agree(theirs: str, ours: str, tolerance: float) -> bool:
    """Compare floats within the tolerance, and integers and words exactly."""
    their_number = _number(theirs)
    our_number = _number(ours)
    are_integers = all(word.lstrip("-").isdecimal() for word in (theirs, ours))
    if their_number is None or our_number is None or are_integers:
        return theirs == ours
    return math.isclose(their_number, our_number, rel_tol=tolerance)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def program_bench(bench: Bench, programs: Sequence[Path], plan: Plan, limits: Mapping[str, float]) -> Bench:
    """Return an untimed bench with the times of its two programs, or with the failure of one."""
    timer = _ProgramTimer(programs, plan.timeout_s, limits["tolerance_float"])
    sides = [partial(timer.time, side) for side in range(2)]
    rest = replace(
        plan, warm_up_rounds=max(plan.warm_up_rounds - 1, 0), warm_up_s=0, least_rounds=limits["least_program_rounds"]
    )
    try:
        for run in sides:  # the first warm-up also shows what each prints
            run()
        timer.uses_time_lines = all(timer.has_time_line.values())
        before, after = sample(sides, rest)
    except _ProgramError as failure:
        return bench.with_failure(failure.side, failure.status, failure.reason)
    basis = "program_line" if timer.uses_time_lines else "wall_clock"
    bench = replace(bench, basis=basis, checked=all(timer.answers.values()))
    bench = bench.with_times(before, after, plan.confidence, limits)
    return bench.noting(*_doubts(bench, timer, limits))


def _doubts(bench: Bench, timer: _ProgramTimer, limits: Mapping[str, float]) -> Iterator[Note]:
    if not bench.checked:
        message = "The answers were not compared. For that, both programs print a line such as FRX_RESULT: <checksum>."
        yield Note("not_checked", message)
    if timer.uses_time_lines:
        return
    if any(timer.has_time_line.values()):
        yield Note("one_sided_line", "Only one program prints FRX_KERNEL_US:, so it is not used.")
    if bench.start_up_s and bench.is_dwarfed_by(bench.start_up_s, limits):
        message = (
            f"Starting CUDA takes {bench.start_up_s * 1e3:.0f} ms here, which can hide a difference between kernels. "
            "Time them in the programs: `frx bench --emit-harness` writes a header for that."
        )
        yield Note("start_up_hides", message)
