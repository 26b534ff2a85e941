"""Reduce a trace to a small summary per GPU. This is a pure function, so it can run in any process."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from frx.kernel_names import demangled
from frx.sources.runs.formats import events as ev
from frx.sources.runs.model import KernelTotal, Timeline, Totals
from frx.sources.runs.passes.host import Host, Names
from frx.sources.runs.passes.idle import Work, assign_idle
from frx.sources.runs.passes.spans import Spans
from frx.sources.runs.passes.steps import find_steps, host_steps, paced, summarize_steps, warm_up_count
from frx.sources.runs.passes.strip import strip_of
from frx.sources.runs.settings import Settings
from frx.table.table import Array

_HOST_KINDS = (ev.API, ev.OPERATOR, ev.ANNOTATION, ev.PYTHON, ev.OVERHEAD)
_KERNELS_TIED = 60
_MOSTLY, _FEW = 0.5, 0.02


def summarize(trace: ev.Trace, settings: Settings) -> list[Timeline]:
    names = Names(trace, settings)
    events = {kind: trace.take(kind) for kind in _HOST_KINDS}
    gpu = trace.take(ev.KERNEL, ev.COPY, ev.MEMSET, ev.GRAPH)
    timelines = []
    devices = np.unique(gpu["owner"]).tolist()
    settings = replace(settings, pieces=settings.pieces // max(len(devices), 1))
    for device in devices:
        ops = gpu[gpu["owner"] == device]
        calls = events[ev.API]
        feeding = np.unique(calls["owner"][np.isin(calls["link"], ops["link"][ops["link"] != ev.NO_LINK])])
        several = len(feeding) and len(np.unique(calls["owner"])) > len(feeding)
        host = Host(
            names, {kind: part[np.isin(part["owner"], feeding)] for kind, part in events.items()} if several else events
        )
        timeline = Timeline(trace.name, trace.rank, device, trace.devices.get(device, ev.Device()), trace.world_size)
        _GpuReducer(trace, timeline, ops, host, settings).run()
        timelines.append(timeline)
    timelines = timelines or [_host_alone(trace, Host(names, events), settings)]
    timelines[0].notes[:0] = trace.notes
    return timelines


def _host_alone(trace: ev.Trace, host: Host, settings: Settings) -> Timeline:
    timeline = Timeline(trace.name, trace.rank, model=next(iter(trace.devices.values()), ev.Device()))
    timeline.steps = summarize_steps(host_steps(host, *find_steps(host)), settings)
    launches = int(host.names.match("launch_call", host.calls).sum())
    timeline.values["timeline.uses_gpu"] = float(launches > 0)
    if launches:
        message = f"has {launches:,} kernel launches, but GPU activity was not recorded. Was another profiler on?"
        timeline.note("gpu_not_recorded", message)
    else:
        timeline.note(
            "gpu_not_recorded", "has host events only: GPU activity was not recorded, and nothing is said of a GPU."
        )
    return timeline


class _GpuReducer:
    def __init__(self, trace: ev.Trace, timeline: Timeline, ops: Array, host: Host, settings: Settings) -> None:
        self._trace, self._timeline, self._ops, self._host, self._settings = trace, timeline, ops, host, settings
        self._is_kernel = ops["kind"] == ev.KERNEL
        self._launch = ev.launches_of(ops, host.calls)

    def run(self) -> None:
        timeline, ops = self._timeline, self._ops
        counted = ops[ops["kind"] != ev.GRAPH]
        span = counted["end"].max() - counted["start"].min() if len(counted) else 0
        kernel_time = int((ops["end"] - ops["start"])[self._is_kernel].sum())
        timeline.totals = Totals(
            int(self._is_kernel.sum()), kernel_time / 1e9, Spans.covering(counted).total / 1e9, int(span) / 1e9
        )
        timeline.values["timeline.uses_gpu"] = 1.0
        if peaks := self._trace.memory_peaks.get(timeline.device or 0):
            timeline.values |= {"timeline.memory_allocated": peaks[0], "timeline.memory_reserved": peaks[1]}
        timeline.values["timeline.memory_total"] = timeline.model.memory
        self._clip_overruns()
        starts, ends = find_steps(self._host)
        steps = host_steps(self._host, starts, ends)
        timeline.steps = summarize_steps(steps, self._settings)
        skipped = warm_up_count(steps, self._settings)
        window = self._window(starts[skipped:], ends[skipped:], bool(skipped))
        if self._trace.is_cut and window.total:
            window &= Spans.between(window.starts[0], self._complete_until(window))
        if window.total:
            self._kernels(window)
            inside = (np.arange(len(starts)) >= skipped) & (starts < window.ends[0])
            if self._is_recorded(window, starts[inside], ends[inside]):
                causes = self._shares(window, int(ends[0]) if len(ends) else None)
                edges = starts[:0]
                if timeline.steps and not self._trace.is_cut:
                    edges = self._step_edges(starts[skipped:], ends[skipped:])
                    timeline.steps = paced(timeline.steps, edges, self._settings)
                if most := self._settings.pieces:
                    timeline.strip = strip_of(ops, self._host.names.texts, window, causes, edges, most)

    def _complete_until(self, window: Spans) -> int:
        """A cut file keeps host events whose GPU records are lost, and that is no idle time."""
        calls = self._host.calls
        launches = calls[self._host.names.match("launch_call", calls) & (calls["start"] >= window.starts[0])]
        lost = launches[~np.isin(launches["link"], self._trace.take(ev.KERNEL, ev.GRAPH)["link"])]
        return int(lost["start"].min(initial=self._ops["end"].max()))

    def _step_edges(self, starts: Array, ends: Array) -> Array:
        """A step is over when the GPU is done with it. A host that runs ahead has shorter steps at first."""
        ops, issued = self._ops, self._issued
        own = ops["start"][(self._launch >= 0) & (issued >= starts[0])]
        backlog = ops["end"][ops["start"] < own.min()].max(initial=starts[0]) if len(own) else starts[0]
        order = np.argsort(issued, kind="stable")
        done = np.append(starts[0], np.maximum.accumulate(ops["end"][order]))
        return np.maximum.accumulate(np.append(backlog, np.maximum(ends, done[np.searchsorted(issued[order], ends)])))

    def _clip_overruns(self) -> None:
        """One stream runs one thing at a time, so a kernel that outlasts the next one has a wrong duration."""
        ops = self._ops
        order = np.flatnonzero(self._is_kernel)
        order = order[np.argsort(ops["lane"][order], kind="stable")]
        this, following = order[:-1], order[1:]
        overruns = (ops["lane"][this] == ops["lane"][following]) & (
            ops["end"][this] > ops["end"][following] + self._settings.nanoseconds("slow_call")
        )
        if overruns.any():
            ops["end"][this[overruns]] = ops["start"][following[overruns]]
            message = f"has {overruns.sum()} kernel(s) that outlast later ones on their stream. "
            message += "They are judged as ending there; the totals are as recorded."
            self._timeline.note("overlapping_kernels", message)

    @cached_property
    def _issued(self) -> Array:
        """When each operation was launched, or else when it started."""
        calls = self._host.calls
        return (
            np.where(self._launch >= 0, calls["start"][self._launch], self._ops["start"])
            if len(calls)
            else self._ops["start"]
        )

    def _window(self, starts: Array, ends: Array, after_warm_up: bool) -> Spans:
        """The steps, until the work that they launched is done: the GPU can trail the host by a whole step."""
        ops, operators = self._ops, self._host.events[ev.OPERATOR]
        if not len(starts):
            self._timeline.note(
                "no_steps", "has no step marks, so it is judged as a whole, from its first GPU operation on."
            )
            return Spans.between(
                ops["start"].min(), max(ops["end"].max(), operators["end"].max() if len(operators) else -(1 << 62))
            )
        issued = self._issued
        start = ops["end"][issued < starts[0]].max(initial=starts[0]) if after_warm_up else starts[0]
        return Spans.between(start, ops["end"][issued < ends[-1]].max(initial=ends[-1]))

    def _is_recorded(self, window: Spans, starts: Array, ends: Array) -> bool:
        calls, issued = self._host.calls, np.sort(self._issued)
        launches = calls[
            self._host.names.match("launch_call", calls)
            & (calls["start"] >= window.starts[0])
            & (calls["start"] < window.ends[0])
        ]
        # The process may feed other GPUs too, and their records are as good.
        recorded = np.isin(launches["link"], self._ops["link"])
        recorded = (
            recorded if recorded.all() else np.isin(launches["link"], self._trace.take(ev.KERNEL, ev.GRAPH)["link"])
        )
        # Work that was still in the queue when the recording ended is not lost.
        last = self._issued[self._launch >= 0].max(initial=window.starts[0])
        queued = (launches["start"] > last) & (launches["start"] < self._ops["end"].max())
        lost = 1 - (recorded | queued).mean() if len(launches) else 0
        empty = int((np.searchsorted(issued, ends) == np.searchsorted(issued, starts)).sum())
        kernels = self._ops[self._is_kernel]
        if self._trace.lost_gpu_events > _FEW * len(self._ops) or (
            len(kernels) and (kernels["end"] == kernels["start"]).mean() > 1 - _FEW
        ):
            problem = "has GPU records without a possible duration"
        elif empty > _MOSTLY * len(starts):
            problem = f"has GPU records in only {len(starts) - empty} of {len(starts)} steps"
        elif lost > _MOSTLY and (self._launch >= 0).any():
            problem = f"has no GPU record for {lost:.0%} of its launches"
        else:
            return True
        self._timeline.note(
            "gpu_not_recorded", f"{problem}. The rest was not recorded, so the GPU's idle time is unknown."
        )
        return False

    def _shares(self, window: Spans, steady_from: int | None) -> dict[str, Spans]:
        """Returns the idle time by cause."""
        ops, host, names, whole = self._ops, self._host, self._host.names, window.total
        is_comm = self._is_kernel & names.match("communication", ops)
        is_transfer = (ops["kind"] == ev.COPY) & (names.match("upload", ops) | names.match("download", ops))
        busy, compute, comm, copy = (
            Spans.covering(ops[chosen]) & window
            for chosen in (slice(None), ~is_comm & ~is_transfer, is_comm, is_transfer)
        )
        idle = assign_idle(Work(ops, self._launch, busy), host, window, steady_from, self._settings)
        inside = np.maximum(np.minimum(ops["end"], window.ends[0]) - np.maximum(ops["start"], window.starts[0]), 0)
        computing = self._is_kernel & ~is_comm & (ops["end"] >= window.starts[0]) & (ops["start"] < window.ends[0])
        # A launch that takes long under a busy GPU is waiting for room in the queue.
        held = (
            Spans.covering(
                host.calls[host.calls["end"] - host.calls["start"] > self._settings.nanoseconds("launch_gap")]
            )
            & busy
        )
        working = (host.working() & window) - Spans.covering(idle.waits) - held
        for cause in ("input", "checkpoint", "compile"):
            working -= host.marked(cause)
        shares = {
            "timeline.busy": busy.total,
            "timeline.compute": compute.total,
            "timeline.communication": comm.total,
            "timeline.copy": copy.total,
            "timeline.exposed_communication": (comm - compute).total,
            "timeline.exposed_copy": (copy - compute - comm).total,
            "timeline.pageable_copy": Spans.covering(ops[is_transfer & names.match("pageable", ops)]).within(
                window.starts, window.ends
            )[0],
            "timeline.elementwise": inside[computing & names.match("elementwise", ops)].sum(),
            "timeline.fp32_products": inside[
                computing & names.match("fp32_product", ops) & ~names.match("tensor_product", ops)
            ].sum(),
            "timeline.host_work": working.total,
            "timeline.sync_before_host_work": idle.sync_before_host_work.total,
            "timeline.host_waiting": (Spans.covering(idle.waits) & window).total,
        } | {f"idle.{cause}": spans.total for cause, spans in idle.causes.items()}
        values = self._timeline.values
        values |= {"idle.host": 0.0} | {name: min(int(time) / whole, 1.0) for name, time in shares.items()}
        values["timeline.window"] = whole / 1e9
        for cause, spans in idle.causes.items():
            times = (idle.waits["start"] + idle.waits["end"]) // 2 if cause == "sync" else None
            if spans.total > 0.02 * whole and cause != "unexplained":
                values[f"culprit.{cause}"] = host.culprit(spans, None if times is None else np.sort(times))
        self._kernel_shapes(computing, inside)
        collectives = defaultdict(list)
        for op in ops[is_comm & (inside > 0)]:
            key = (names.texts[op["name"]], self._trace.groups.get(int(op["link"]), ""))
            collectives[key].append((op["end"] - op["start"]) / 1e9)
        self._timeline.collectives = {key: np.array(times) for key, times in collectives.items()}
        return idle.causes

    def _kernel_shapes(self, computing: Array, inside: Array) -> None:
        if not computing.any():
            return
        ops, launch, values = self._ops[computing], self._launch[computing], self._timeline.values
        values["timeline.kernels"] = float(len(ops))
        values["timeline.median_kernel"] = float(np.median(ops["end"] - ops["start"])) / 1e9
        if (launch >= 0).any():
            values["timeline.graphed"] = float(
                self._host.names.match("graph_call", self._host.calls[launch[launch >= 0]]).mean()
            )
        sized = ops["blocks"] > 0
        if (sms := self._timeline.model.sms) and inside[computing][sized].sum() > _MOSTLY * inside[computing].sum():
            filled = (inside[computing] * np.minimum(ops["blocks"] / sms, 1))[sized].sum()
            values["timeline.sm_fill"] = min(float(filled) / max(Spans.covering(ops[sized]).total, 1), 1.0)

    def _kernels(self, window: Spans) -> None:
        ops, launch, host = self._ops[self._is_kernel], self._launch[self._is_kernel], self._host
        ids, group, counts = np.unique(ops["name"], return_inverse=True, return_counts=True)
        times = np.bincount(group, ops["end"] - ops["start"], len(ids))
        inside = np.bincount(group, window.within(ops["start"], ops["end"]), len(ids))
        for place, at in enumerate(np.argsort(-times, kind="stable").tolist()):
            launched = launch[(group == at) & (launch >= 0)] if place < _KERNELS_TIED else launch[:0]
            votes: dict[int, Counter[str | None]] = defaultdict(Counter)
            for call in host.calls[launched[:: max(len(launched) // 3, 1)][:3]]:
                operator, annotation, _ = host.context(int(call["start"]), int(call["lane"]))
                is_graph = host.names.match("graph_call", call[None])[0]
                votes[0][operator or (host.names.texts[call["name"]] if is_graph else None)] += 1
                votes[1][annotation] += 1
            operator, annotation = (max(votes[part], key=votes[part].__getitem__, default=None) for part in range(2))
            total = KernelTotal(
                demangled(host.names.texts[ids[at]]),
                int(counts[at]),
                times[at] / 1e9,
                min(inside[at] / window.total, 1.0),
                operator,
                annotation,
            )
            self._timeline.kernels.append(total)
