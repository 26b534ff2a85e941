"""Find where a trace lacks the GPU's records. The time that they would fill is no idle time."""

from __future__ import annotations

import numpy as np

from frx.sources.runs.formats import events as ev
from frx.sources.runs.passes.spans import Spans
from frx.sources.runs.passes.work import GpuWork
from frx.sources.runs.settings import Settings
from frx.table.table import Array


def complete_part(trace: ev.Trace, work: GpuWork, window: Spans) -> Spans:
    """Return the window of a cut file, up to the first launch whose GPU record lay beyond the cut."""
    launches = _launches_from(work, window.starts[0])
    lost = launches[~_has_record(trace, launches)]
    return window & Spans.between(window.starts[0], int(lost["start"].min(initial=work.ops["end"].max())))


def missing_records(
    trace: ev.Trace, work: GpuWork, window: Spans, step_starts: Array, step_ends: Array, settings: Settings
) -> str | None:
    """Say what is missing, if too much is for the GPU's idle time to be known."""
    majority = settings.limits["majority"]
    if _has_broken_durations(trace, work, settings.limits["broken_records"]):
        return "has GPU records without a possible duration"
    issued = np.sort(work.issued)
    steps = len(step_starts)
    empty_steps = int((np.searchsorted(issued, step_ends) == np.searchsorted(issued, step_starts)).sum())
    if empty_steps > majority * steps:
        return f"has GPU records in only {steps - empty_steps} of {steps} steps"
    lost = _share_of_lost_launches(trace, work, window)
    if lost > majority and work.has_launch.any():
        return f"has no GPU record for {lost:.0%} of its launches"
    return None


def _has_broken_durations(trace: ev.Trace, work: GpuWork, tolerated_share: float) -> bool:
    if trace.lost_gpu_events > tolerated_share * len(work.ops):
        return True
    durations = ev.durations(work.ops)[work.is_kernel]
    return len(durations) > 0 and bool((durations == 0).mean() > 1 - tolerated_share)


def _share_of_lost_launches(trace: ev.Trace, work: GpuWork, window: Spans) -> float:
    launches = _launches_from(work, window.starts[0])
    launches = launches[launches["start"] < window.ends[0]]
    is_recorded = np.isin(launches["link"], work.ops["link"])
    if is_recorded.all():
        return 0.0
    is_recorded = _has_record(trace, launches)  # the process may feed other GPUs too, and their records are as good
    # Work that was still in the queue when the recording ended is not lost.
    last_recorded = work.issued[work.has_launch].max(initial=window.starts[0])
    is_queued = (launches["start"] > last_recorded) & (launches["start"] < work.ops["end"].max())
    return float(1 - (is_recorded | is_queued).mean())


def _launches_from(work: GpuWork, start: int) -> Array:
    launches = work.host.calls_named("launch_call")
    return np.asarray(launches[launches["start"] >= start])


def _has_record(trace: ev.Trace, launches: Array) -> Array:
    """Return which launches have a record, on any GPU."""
    return np.isin(launches["link"], trace.take(ev.KERNEL, ev.GRAPH)["link"])
