"""Reduce a trace to a small summary per GPU. This is a pure function, so it can run in any process."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from frx.sources.runs.formats import events as ev
from frx.sources.runs.model import Timeline, Totals
from frx.sources.runs.passes.host import EventNames, Host
from frx.sources.runs.passes.kernel_totals import kernel_totals
from frx.sources.runs.passes.missing import complete_part, missing_records
from frx.sources.runs.passes.shares import WindowShares
from frx.sources.runs.passes.spans import Spans
from frx.sources.runs.passes.steps import find_steps, host_steps, summarize_steps, warm_up_count, with_gpu_times
from frx.sources.runs.passes.strip import strip_of
from frx.sources.runs.passes.work import GpuWork
from frx.sources.runs.settings import Settings
from frx.table.table import Array, Value


def summarize(trace: ev.Trace, settings: Settings) -> list[Timeline]:
    """Return a timeline for each GPU of a trace, or one for its host if it has no GPU records."""
    events = {kind: trace.take(kind) for kind in ev.HOST_KINDS}
    host = Host(EventNames(trace, settings), events, settings.limits["majority"])
    all_ops = trace.take(*ev.GPU_KINDS)
    devices = np.unique(all_ops["owner"]).tolist()
    settings = replace(settings, pieces=settings.pieces // max(len(devices), 1))
    timelines = []
    for device in devices:
        ops = all_ops[all_ops["owner"] == device]
        timelines.append(_GpuSummary(trace, device, GpuWork(ops, host.feeding(ops)), settings).build())
    if not timelines:
        timelines.append(_host_timeline(trace, host, settings))
    timelines[0].notes[:0] = trace.notes
    return timelines


def _host_timeline(trace: ev.Trace, host: Host, settings: Settings) -> Timeline:
    timeline = Timeline(trace.name, trace.rank, model=next(iter(trace.devices.values()), ev.TracedGpu()))
    timeline.steps = summarize_steps(host_steps(host, *find_steps(host, settings)), settings)
    launches = len(host.calls_named("launch_call"))
    timeline.values["timeline.uses_gpu"] = float(launches > 0)
    if launches:
        message = f"has {launches:,} kernel launches, but GPU activity was not recorded. Was another profiler on?"
    else:
        message = "has host events only: GPU activity was not recorded, and nothing is said of a GPU."
    timeline.note("gpu_not_recorded", message)
    return timeline


class _GpuSummary:
    def __init__(self, trace: ev.Trace, device: int, work: GpuWork, settings: Settings) -> None:
        self._trace = trace
        self._work = work
        self._settings = settings
        model = trace.devices.get(device, ev.TracedGpu())
        self._timeline = Timeline(trace.name, trace.rank, device, model, trace.world_size)
        self._timeline.values |= {"timeline.uses_gpu": 1.0, **_memory_facts(trace.memory_peaks.get(device), model)}

    def build(self) -> Timeline:
        timeline = self._timeline
        timeline.totals = _totals(self._work)  # as recorded, so before any kernel is clipped
        self._clip_overruns()
        starts, ends = find_steps(self._work.host, self._settings)
        steps = host_steps(self._work.host, starts, ends)
        timeline.steps = summarize_steps(steps, self._settings)
        warm_up = warm_up_count(steps, self._settings)
        steady_from = int(ends[0]) if len(ends) else None
        starts, ends = starts[warm_up:], ends[warm_up:]
        window = self._window(starts, ends, follows_warm_up=warm_up > 0)
        if window.total:
            timeline.kernels = kernel_totals(self._work, window)
            if self._is_recorded(window, starts, ends):
                self._divide_time(window, starts, ends, steady_from)
        return timeline

    def _clip_overruns(self) -> None:
        if count := self._work.clip_overruns(self._settings.nanoseconds("slow_call")):
            message = f"has {count} kernel(s) that outlast later ones on their stream."
            consequence = "They are judged as ending there; the totals are as recorded."
            self._timeline.note("overlapping_kernels", f"{message} {consequence}")

    def _window(self, starts: Array, ends: Array, follows_warm_up: bool) -> Spans:
        """Return the time to judge: the steps, until the work that they launched is done."""
        work = self._work
        if len(starts):
            start = work.done_with_work_before(starts[0]) if follows_warm_up else starts[0]
            window = Spans.between(start, work.done_with_work_before(ends[-1]))
        else:
            message = "has no step marks, so it is judged as a whole, from its first GPU operation on."
            self._timeline.note("no_steps", message)
            window = work.whole_window()
        if self._trace.is_cut and window.total:
            return complete_part(self._trace, work, window)
        return window

    def _is_recorded(self, window: Spans, starts: Array, ends: Array) -> bool:
        inside = starts < window.ends[0]
        problem = missing_records(self._trace, self._work, window, starts[inside], ends[inside], self._settings)
        if problem:
            message = f"{problem}. The rest was not recorded, so the GPU's idle time is unknown."
            self._timeline.note("gpu_not_recorded", message)
        return not problem

    def _divide_time(self, window: Spans, starts: Array, ends: Array, steady_from: int | None) -> None:
        timeline = self._timeline
        work = self._work
        shares = WindowShares(work, window, steady_from, self._settings)
        timeline.values |= shares.facts(timeline.model.sms)
        timeline.collectives = shares.collectives(self._trace.groups)
        edges = np.empty(0, np.int64)
        if timeline.steps and not self._trace.is_cut:
            edges = work.step_edges(starts, ends)
            timeline.steps = with_gpu_times(timeline.steps, edges, self._settings)
        if pieces := self._settings.pieces:
            timeline.strip = strip_of(work.ops, work.host.names.texts, window, shares.idle.causes, edges, pieces)


def _totals(work: GpuWork) -> Totals:
    counted = work.ops[work.ops["kind"] != ev.GRAPH]
    span = int(counted["end"].max() - counted["start"].min()) if len(counted) else 0
    return Totals(
        kernel_count=int(work.is_kernel.sum()),
        kernel_time_s=int(ev.durations(work.ops)[work.is_kernel].sum()) / 1e9,
        busy_s=Spans.covering(counted).total / 1e9,
        span_s=span / 1e9,
    )


def _memory_facts(peaks: ev.MemoryPeaks | None, model: ev.TracedGpu) -> dict[str, Value]:
    facts: dict[str, Value] = {}
    if peaks:
        facts["timeline.memory_allocated"] = peaks.allocated
        facts["timeline.memory_reserved"] = peaks.reserved
    facts["timeline.memory_total"] = model.memory
    return facts
