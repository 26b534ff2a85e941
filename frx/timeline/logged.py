"""Facts from the steps that the host logged. They cover the whole run, where a trace covers a window of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from frx.readers.traces.manifest import Manifest
from frx.readers.traces.step_log import HostStep, StepLog
from frx.table.table import Value
from frx.timeline.model import Timeline
from frx.timeline.ranges import wait_shares
from frx.timeline.steps import Steps

_STALLS = ("input", "checkpoint", "compile", "communication")
_WORK = ("forward", "backward", "optimizer")


def add_logged(timeline: Timeline, log: StepLog, steps: Steps, manifest: Manifest) -> None:
    timeline.steps, values = steps, timeline.values
    timed = [step for step in steps.judged if step.stream is not None]
    if whole := sum(step.duration for step in timed):
        for phase in (*_STALLS, *_WORK):
            if any(phase in (step.stream or ()) for step in timed):
                values[f"stream.{phase}"] = min(sum((step.stream or {}).get(phase, 0) for step in timed) / whole, 1.0)
    sampled = [wait for wait, _ in log.transfers.most_common()]
    for phase, call, file, line, function in reversed([*wait_shares(steps.judged), *sampled]):
        if phase in (*_STALLS, "sync", "copy"):
            inside = "" if function == "<module>" else f": {function}"
            values[f"culprit.{phase}"] = f"{call} in {manifest.relative(file)}({line}){inside}" if file else call
    values |= _recording_cost(log, steps)
    names = {"allocated": "memory_allocated", "reserved": "memory_reserved", "total": "memory_total"}
    values |= {f"timeline.{name}": float(log.memory[key]) for key, name in names.items() if key in log.memory}


def _recording_cost(log: StepLog, steps: Steps) -> dict[str, Value]:
    cost: dict[str, Value] = {"recording.paused": log.paused_s}
    if log.bookkeeping_s is not None:
        cost["recording.bookkeeping"] = log.bookkeeping_s / steps.count
    if profiled := [step for step in log.steps if step.profiled]:
        count = sum(step.count for step in profiled)
        cost["recording.profiled_steps"] = float(count)
        cost["recording.profiled_step"] = sum(step.duration for step in profiled) / count
        cost["recording.profiled_are_judged"] = float(any(step.profiled for step in steps.judged))
    return cost


def _waiting_phases(log: StepLog) -> tuple[str, ...]:
    """Return the phases that hold a rank's waits for the others.

    Under DDP, backward ends on all ranks at once, so the rank that starts it last spends least time in it.
    """
    return ("communication", "backward") if log.is_data_parallel else ("communication",)


def _waiting_time(step: HostStep, log: StepLog) -> float:
    times = step.phases if step.stream is None else step.stream
    return sum(times.get(phase, 0) for phase in _waiting_phases(log))


def add_logged_collectives(ranks: Sequence[tuple[Timeline, StepLog, Steps]]) -> None:
    """A step's waits for other ranks count as one collective, unless traces have the real ones."""
    ranks = [entry for entry in ranks if entry[1].rank is not None]
    if len(ranks) < 2 or sum(bool(timeline.collectives) for timeline, _, _ in ranks) > 1:
        return
    judged = [{id(step) for step in steps.judged} for _, _, steps in ranks]
    rows = [
        row
        for row in zip(*(log.steps for _, log, _ in ranks), strict=False)
        if all(id(step) in own and step.count == row[0].count for step, own in zip(row, judged, strict=True))
        # A GPU's collectives do not hold the host up, so only the stream's clock sees the wait.
        and all(step.stream is not None or not log.uses_gpu for step, (_, log, _) in zip(row, ranks, strict=True))
        and all(step.phases.keys() & _waiting_phases(ranks[0][1]) for step in row)
    ]
    for at, (timeline, log, _) in enumerate(ranks if rows else ()):
        waits = [_waiting_time(row[at], log) for row in rows]
        timeline.collectives = {("a step", ""): np.array(waits)}
        timeline.collectives_window_s = sum(row[at].duration for row in rows)
        timeline.collectives_grouped = sum(row[at].count for row in rows) / len(rows)
