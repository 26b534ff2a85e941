"""A run's steps as the host saw them: raw/trace.jsonl, or failing that derived/summary.json."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from frx.errors import FrxError
from frx.sources.runs.formats.telemetry import Sample
from frx.table.table import Note

Wait = tuple[str, str, str | None, int | None, str | None]  # phase, call, file, line, function
_PHASES = {
    "dataloader_wait": "input",
    "h2d_copy": "copy",
    "sync_wait": "sync",
    "forward": "forward",
    "backward": "backward",
    "optimizer": "optimizer",
}


@dataclass
class HostStep:
    """`count` steps, if the recorder summed several. Times are in seconds, and include the wait for the batch."""

    duration: float
    phases: dict[str, float] = field(default_factory=dict)
    count: int = 1
    shape_changes: float | None = None
    stream: dict[str, float] | None = None  # the phases on the GPU's clock
    waits: dict[Wait, float] = field(default_factory=dict)
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)  # by marker: all, and outside other markers
    samples: int | None = None
    loss: float | None = None
    profiled: bool = False


@dataclass
class StepLog:
    rank: int | None = None
    steps: list[HostStep] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    uses_gpu: bool | None = None
    memory: dict[str, int] = field(default_factory=dict)  # peaks
    is_data_parallel: bool = False  # its backward ends with that of the other ranks
    transfers: Counter[Wait] = field(default_factory=Counter)  # samples of the lines that sat in a copy or a sync
    paused_s: float | None = None  # to open and close the profiler's window
    bookkeeping_s: float | None = None  # the rest of the time that the recorder knows it took


def number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e30 and math.isfinite(value) else None


def json_lines(lines: Iterable[str], name: str, notes: list[Note]) -> Iterable[dict[str, Any]]:
    lost = 0
    for line in filter(str.strip, lines):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield record
        else:
            lost += 1
    if lost:
        notes.append(Note("damaged_rows", f"{name} has {lost} unreadable line(s), which were skipped."))


class _FournexProcess:
    """Events are placed by time. A loader's span lies before its step, and its step_id restarts in every epoch."""

    def __init__(self) -> None:
        self.log = StepLog()
        self._phases: dict[str, float] = defaultdict(float)
        self._first: float | None = None
        self._last_end: float | None = None
        self._shape: Any = None
        self._changed: float | None = None

    def take(self, kind: str, end: float, duration: float, payload: dict[str, Any]) -> None:
        phase = {"dataloader_span": "input", "memcpy_span": "copy", "sync_wait": "sync"}.get(kind)
        if kind == "phase_span":
            phase = str(payload.get("phase_name"))[:40]
        if (phase and duration) or kind in ("step_start", "step_end"):
            self._first = end - duration if self._first is None else min(self._first, end - duration)
        if phase and duration and payload.get("stage", "next") == "next":
            self._phases[phase] += duration
        elif kind == "shape_snapshot":
            shape = payload.get("shapes")
            self._changed, self._shape = float(self._shape not in (None, shape)), shape
        elif kind == "gpu_sample":
            fields = {
                "util": "utilization_gpu_pct",
                "memory_used": "memory_used_bytes",
                "memory_total": "memory_total_bytes",
            }
            values = {key: number(payload.get(given)) for key, given in fields.items()}
            if values["memory_total"]:  # without a GPU, the samples are zeros
                self.log.samples.append(
                    {key: value / (100 if key == "util" else 1) for key, value in values.items() if value is not None}
                )
        elif kind == "step_end" and self._first is not None:
            start = self._first if self._last_end is None else self._last_end
            if end > start:
                self.log.steps.append(HostStep(end - start, dict(self._phases), shape_changes=self._changed))
            self._phases, self._last_end, self._changed = defaultdict(float), end, None


def read_fournex_events(records: Iterable[dict[str, Any]]) -> list[StepLog]:
    processes: dict[str, _FournexProcess] = defaultdict(_FournexProcess)
    for record in records:
        end, payload = number(record.get("timestamp_ns")), record.get("payload")
        if end is not None:
            duration = number(record.get("duration_ns")) or 0
            processes[str(record.get("pid"))].take(
                str(record.get("event_type")), end / 1e9, duration / 1e9, payload if isinstance(payload, dict) else {}
            )
    return [process.log for process in processes.values()]


def read_fournex_summary(text: str, name: str) -> StepLog:
    """Its step times leave the loader out, and what it did not measure is 0, so zeros are dropped."""
    try:
        summary = json.loads(text)
        steps = []
        for entry in summary.get("run", summary)["per_step"]:
            phases = {
                phase: seconds / 1e9
                for key, phase in _PHASES.items()
                if (seconds := number(entry.get(f"{key}_time_ns")))
            }
            changed = float(bool(entry.get("shape_changed"))) if entry.get("shape_signature") else None
            if wall := number(entry.get("step_wall_time_ns")):
                steps.append(HostStep(wall / 1e9 + phases.get("input", 0), phases, shape_changes=changed))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FrxError(f"{name} is no summary of a run: {type(error).__name__} {error}") from None
    return StepLog(steps=steps)
