"""Add a run's timelines, steps and health to a fact table, and join its kernels to those that ncu profiled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from frx.readers.kernel_names import function_name, same_kernel
from frx.readers.traces.step_log import HostStep
from frx.rulebook.model import Rulebook
from frx.table.table import FactTable, Note, Value
from frx.timeline.model import KernelTotal, Timeline
from frx.timeline.run import Run

_STEP_PHASES = ("input", "checkpoint", "compile", "sync", "copy", "communication", "forward", "backward", "optimizer")


def add_run(table: FactTable, book: Rulebook, run: Run) -> list[Note]:
    def put(rows: Sequence[Mapping[str, Value]], layer: str, first: int = 0) -> None:
        table.set_rows(rows, {name: (fact.scope, fact.unit) for name, fact in book.facts.items()}, layer, first)

    table.layers |= {"trace"} if run.timelines else set()
    table.layers |= {"telemetry"} if run.health else set()
    # Telemetry alone still needs a row to be judged on.
    table.add_scope(
        "timeline", [_entity(one) for one in run.timelines] or ["the run"], [0] * max(len(run.timelines), 1)
    )
    put([_timeline_values(one) for one in run.timelines], "trace")
    put([run.health | run.machine], "telemetry")
    steps = next((one.steps.judged for one in run.timelines if one.steps), ())
    table.add_scope("step", [f"step {at}" for at in range(len(steps))], [0] * len(steps))
    put(
        [_step_values(step) for step in steps],
        "trace",
    )
    profiled = list(table.entities.get("kernel", ()))
    traced = _kernels(run.timelines)
    joined, notes = _joined(profiled, traced)
    others = [kernel for at, kernel in enumerate(traced) if at not in joined.values()]
    launches = table.size("launch")
    notes += _mismatches(
        table,
        run,
        unlike=book.limits()["unlike_launches"].value,
        joined={row: traced[at] for row, at in joined.items()},
    )
    table.grow("kernel", [kernel.name for kernel in others], [0] * len(others))
    table.grow("launch", [f"{kernel.name} (traced)" for kernel in others], range(len(profiled), table.size("kernel")))
    put(
        [{"launch.count": kernel.count, "launch.duration": kernel.time_s / kernel.count} for kernel in others],
        "trace",
        launches,
    )
    put([{"kernel.name": kernel.name, "kernel.traced_only": 1} for kernel in others], "trace", len(profiled))
    rows = [traced[joined[row]] if row in joined else None for row in range(len(profiled))] + [*others]
    put(
        [
            {"kernel.run_share": k.share, "kernel.operator": k.operator, "kernel.annotation": k.annotation} if k else {}
            for k in rows
        ],
        "trace",
    )
    return notes


def _mismatches(table: FactTable, run: Run, joined: Mapping[int, KernelTotal], unlike: float) -> list[Note]:
    notes, names, durations = [], table.columns.get("device.name"), table.columns.get("launch.duration")
    profiled = {name for name in names.values.tolist() if isinstance(name, str)} if names else set()
    if profiled and run.model.name and run.model.name not in profiled:
        message = f"The timeline is of {run.model.name}, but the profile is of {min(profiled)}."
        notes.append(Note("mixed_inputs", message))
    for row, kernel in joined.items() if durations else ():
        times = durations.values[table.owners("launch", "kernel") == row] if durations else np.empty(0)
        ratio = float(times.mean()) * kernel.count / kernel.time_s if kernel.time_s else 1
        if ratio > unlike or 0 < ratio < 1 / unlike:
            message = f"A launch of {function_name(kernel.name)[:60]} takes {ratio:.2g} times as long in the profile "
            notes.append(Note("unlike_launches", message + "as in the trace, so they may not do the same work."))
    return notes


def _step_values(step: HostStep) -> dict[str, float]:
    times = {"duration": step.duration} | {phase: step.phases[phase] for phase in _STEP_PHASES if phase in step.phases}
    return {f"step.{name}": seconds / step.count for name, seconds in times.items()}


def _entity(timeline: Timeline) -> str:
    parts = [f"rank {timeline.rank}" if timeline.rank is not None else timeline.source]
    return ", ".join(parts + ([f"GPU {timeline.device}"] if timeline.device is not None else []))


def _timeline_values(timeline: Timeline) -> dict[str, Value]:
    values = timeline.values | {"timeline.rank": timeline.rank, "timeline.name": _entity(timeline)}
    if steps := timeline.steps:
        values |= {f"host.{phase}": steps.shares.get(phase) for phase in _STEP_PHASES}
        values |= {"steps.count": steps.count, "steps.warm_up": steps.warm_up, "steps.warm_up_time": steps.warm_up_s}
        values |= {"steps.mean": steps.mean_s, "steps.spread": steps.spread, "steps.shape_changes": steps.shape_changes}
    return values


def _kernels(timelines: Sequence[Timeline]) -> list[KernelTotal]:
    """Times add up over the GPUs; the share is that of an average one."""
    by_name = defaultdict(list)
    for timeline in timelines:
        for kernel in timeline.kernels:
            by_name[kernel.name].append(kernel)
    gpus = sum(bool(timeline.totals) for timeline in timelines)
    totals = (
        replace(
            parts[0],
            count=sum(k.count for k in parts),
            time_s=sum(k.time_s for k in parts),
            share=sum(k.share for k in parts) / gpus,
        )
        for parts in by_name.values()
    )
    return sorted(totals, key=lambda kernel: -kernel.time_s)


def _joined(profiled: Sequence[str], traced: Sequence[KernelTotal]) -> tuple[dict[int, int], list[Note]]:
    """Only where each is the other's one candidate."""
    names = [kernel.name for kernel in traced]
    joined, ambiguous, absent = {}, list[str](), list[str]()
    for row, name in enumerate(profiled if traced else ()):
        fitting = same_kernel(name, names)
        if len(fitting) == 1 and same_kernel(names[fitting[0]], profiled) == [row]:
            joined[row] = fitting[0]
        else:
            (ambiguous if fitting else absent).append(function_name(name)[:60])
    problems = (
        ("ambiguous_kernel", ambiguous, "fit several kernels"),
        ("kernel_not_traced", absent, "are not in the trace"),
    )
    return joined, [
        Note(
            note_id, f"{len(found)} kernel(s) {problem}, so their share of the run is unknown: {', '.join(found[:3])}."
        )
        for note_id, found, problem in problems
        if found
    ]
