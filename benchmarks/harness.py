"""Measure whole processes, and keep peers in environments of their own."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
FRX = [sys.executable, "-m", "frx"]
# An installed package has its bytecode, so a checkout must be allowed to keep its own.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    peak_mb: float
    relative: float = 1.0  # its CPU time over that of the first command in the same turn


def measure(command: Sequence[str | Path]) -> Cost:
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=_ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        # Fournex prints its whole analysis of a wide file, and then exits 1 without a word.
        if process.returncode and (errors.tell() or list(command[:3]) == FRX):
            errors.seek(0)
            raise SystemExit(f"{command[0]} failed: {errors.read()[-600:].decode(errors='replace')}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def interleaved(commands: Sequence[Sequence[str | Path]], runs: int) -> list[Cost]:
    """Run commands in turns, and return each one's median CPU time, largest peak memory and median ratio.

    A machine's speed drifts, so a ratio is taken within each turn.
    """
    turns = [[measure(command) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(turn[at].cpu_s for turn in turns),
            max(turn[at].peak_mb for turn in turns),
            statistics.median(turn[at].cpu_s / turn[0].cpu_s for turn in turns),
        )
        for at in range(len(commands))
    ]


def peer(name: str, *requirements: str) -> Path:
    """Return the bin folder of an environment that holds a peer."""
    folder = Path(tempfile.gettempdir()) / f"frx-peer-{name}"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def enlarge(kind: str, source: Path, output: Path, count: int) -> Path:
    subprocess.run(
        [sys.executable, SHARED / "tools" / "enlarge.py", kind, source, output, str(count)],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return output


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
