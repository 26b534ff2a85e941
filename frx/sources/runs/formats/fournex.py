"""The steps in a bundle of Fournex: its raw/trace.jsonl, or failing that its derived/summary.json."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from frx.errors import FrxError
from frx.sources.runs.formats.step_log import HostStep, StepLog

_PHASE_OF_EVENT = {"dataloader_span": "input", "memcpy_span": "copy", "sync_wait": "sync"}
_PHASE_OF_SUMMARY_KEY = {
    "dataloader_wait_time_ns": "input",
    "h2d_copy_time_ns": "copy",
    "sync_wait_time_ns": "sync",
    "forward_time_ns": "forward",
    "backward_time_ns": "backward",
    "optimizer_time_ns": "optimizer",
}
_LONGEST_PHASE_NAME = 40


def read_fournex_events(records: Iterable[dict[str, Any]]) -> list[StepLog]:
    processes: dict[str, _StepBuilder] = defaultdict(_StepBuilder)
    for record in records:
        end_ns = _number(record.get("timestamp_ns"))
        if end_ns is None:
            continue
        duration_ns = _number(record.get("duration_ns")) or 0
        payload = record.get("payload")
        if not isinstance(payload, dict):
            payload = {}
        processes[str(record.get("pid"))].take(str(record.get("event_type")), end_ns / 1e9, duration_ns / 1e9, payload)
    return [process.log for process in processes.values()]


def _number(value: Any) -> float | None:
    """Return a value that can be a time or a size, or else None."""
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e30 else None


class _StepBuilder:
    """Groups one process's events into steps.

    It goes by time, since a loader's span lies before its step, and its step_id restarts in every epoch.
    """

    def __init__(self) -> None:
        self.log = StepLog()
        self._phases: dict[str, float] = defaultdict(float)
        self._first_start: float | None = None
        self._last_end: float | None = None
        self._shapes: Any = None
        self._shape_changes: float | None = None

    def take(self, kind: str, end: float, duration: float, payload: dict[str, Any]) -> None:
        phase = _PHASE_OF_EVENT.get(kind)
        if kind == "phase_span":
            phase = str(payload.get("phase_name"))[:_LONGEST_PHASE_NAME]
        if phase and duration:
            self._extend_back_to(end - duration)
            if payload.get("stage", "next") == "next":
                self._phases[phase] += duration
        elif kind == "step_start":
            self._extend_back_to(end - duration)
        elif kind == "step_end":
            self._extend_back_to(end - duration)
            self._end_step(end)
        elif kind == "shape_snapshot":
            shapes = payload.get("shapes")
            self._shape_changes = float(self._shapes not in (None, shapes))
            self._shapes = shapes
        elif kind == "gpu_sample":
            self._take_sample(payload)

    def _extend_back_to(self, start: float) -> None:
        self._first_start = start if self._first_start is None else min(self._first_start, start)

    def _end_step(self, end: float) -> None:
        start = self._first_start if self._last_end is None else self._last_end
        if start is not None and end > start:
            self.log.steps.append(HostStep(end - start, dict(self._phases), shape_changes=self._shape_changes))
        self._phases.clear()
        self._last_end = end
        self._shape_changes = None

    def _take_sample(self, payload: dict[str, Any]) -> None:
        total = _number(payload.get("memory_total_bytes"))
        if not total:  # without a GPU, the samples are zeros
            return
        sample = {"memory_total": total}
        if (percent := _number(payload.get("utilization_gpu_pct"))) is not None:
            sample["util"] = percent / 100
        if (used := _number(payload.get("memory_used_bytes"))) is not None:
            sample["memory_used"] = used
        self.log.samples.append(sample)


def read_fournex_summary(text: str, name: str) -> StepLog:
    try:
        summary = json.loads(text)
        steps = [_summarized_step(entry) for entry in summary.get("run", summary)["per_step"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FrxError(f"{name} is no summary of a run: {type(error).__name__} {error}") from None
    return StepLog(steps=[step for step in steps if step])


def _summarized_step(entry: dict[str, Any]) -> HostStep | None:
    """Read one step of a summary. Its time leaves the loader out, and a zero stands for what was not measured."""
    wall_ns = _number(entry.get("step_wall_time_ns"))
    if not wall_ns:
        return None
    phases = {phase: time / 1e9 for key, phase in _PHASE_OF_SUMMARY_KEY.items() if (time := _number(entry.get(key)))}
    shape_changes = float(bool(entry.get("shape_changed"))) if entry.get("shape_signature") else None
    return HostStep(wall_ns / 1e9 + phases.get("input", 0), phases, shape_changes=shape_changes)
