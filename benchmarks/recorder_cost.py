"""What the recorder adds to a step of about 4 ms, and to Python's start. Exits 1 on a missed target."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import FRX, verdict

TARGETS = {"production": 0.02, "dev": 0.05}
CONTROL = "bare"  # a second process without frx, which shows the noise
START_UP_S = 0.3
# Runs a block of steps for each line that it reads, and prints the time of one.
WORKLOAD = """
import os, sys, time, torch
torch.set_num_threads(1)
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
layers = [layer for _ in range(10) for layer in (torch.nn.Linear(128, 128), torch.nn.Tanh())]
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.SGD(model.parameters(), 1e-3)
rows = int(sys.argv[1])
batches = iter(torch.utils.data.DataLoader([torch.randn(rows, 128)] * 100_000, batch_size=None))
for line in sys.stdin:
    start = time.perf_counter()
    for _ in range(int(line)):
        loss = model(next(batches).to("cpu")).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
    print((time.perf_counter() - start) / int(line), flush=True)
"""
STARTS = "import subprocess, sys, time; t = time.perf_counter(); {}; print((time.perf_counter() - t) / 20)".format(
    "[subprocess.run([sys.executable, '-c', 'pass']) for _ in range(20)]"
)


def start(stack: contextlib.ExitStack, folder: Path, mode: str | None, *words: str) -> subprocess.Popen[str]:
    prefix = [*FRX, "collect", "--out", str(folder), "--no-zip", "--mode", mode, "--"] if mode in TARGETS else []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*prefix, sys.executable, "-c", *words], text=True, bufsize=1, **pipes)
    stack.callback(process.communicate)
    return process


def steps(process: subprocess.Popen[str], count: int) -> float:
    process.stdin.write(f"{count}\n")
    return float(process.stdout.readline())


def rows_for_4_ms(folder: Path) -> int:
    rows = 128
    for _ in range(3):
        with contextlib.ExitStack() as stack:
            process = start(stack, folder, None, WORKLOAD, str(rows))
            rows = max(round(rows * 0.004 / min(steps(process, 30) for _ in range(6))), 1)
    return rows


def main(folder: Path) -> bool:
    rows = rows_for_4_ms(folder)
    ratios = {mode: [] for mode in (CONTROL, *TARGETS)}
    plain = []
    for _ in range(8):  # each process has a speed of its own
        with contextlib.ExitStack() as stack:
            processes = {mode: start(stack, folder, mode, WORKLOAD, str(rows)) for mode in (None, *ratios)}
            for process in processes.values():
                steps(process, 240)  # past the profiler's window, and the steps that are written at once
            for turn in range(14):
                times = {mode: steps(processes[mode], 31) for mode in list(processes)[:: 1 if turn % 2 else -1]}
                plain.append(times[None])
                for mode in ratios:
                    ratios[mode].append(times[mode] / times[None] - 1)
    costs = {mode: statistics.median(ratios[mode]) for mode in TARGETS}
    print(f"A second process without frx differs by {statistics.median(ratios[CONTROL]):+.1%}")
    for mode, cost in costs.items():
        step = statistics.median(plain) * 1e3
        print(f"{mode}: {cost:+.1%} of {step:.1f} ms; at most {TARGETS[mode]:.0%}: {verdict(cost <= TARGETS[mode])}")
    with contextlib.ExitStack() as stack:
        bare, recorded = (float(start(stack, folder, mode, STARTS).stdout.readline()) for mode in (None, "dev"))
        delays = []
        for mode in (None, "dev") * 3:
            began = time.time()
            process = start(stack, folder, mode, "import time; print(time.time(), flush=True)")
            delays.append(float(process.stdout.readline()) - began)
            process.wait()
    added = statistics.median(delays[1::2]) - statistics.median(delays[::2])
    print(f"Each Python process starts {recorded - bare:.3f} s later")
    print(f"The job's first line runs {added:.2f} s later; under {START_UP_S} s: {verdict(added < START_UP_S)}")
    return all(costs[mode] <= TARGETS[mode] for mode in TARGETS) and added < START_UP_S


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(0 if main(Path(scratch)) else 1)
