"""Assign every idle moment of a GPU to what the host was doing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from frx.sources.runs.formats import events as ev
from frx.sources.runs.passes.host import Host
from frx.sources.runs.passes.spans import NOTHING, Spans
from frx.sources.runs.settings import Settings
from frx.table.table import Array


@dataclass(frozen=True)
class Work:
    """One GPU's operations by their start, each with the index of its launch among the host's calls, or -1."""

    ops: Array
    launch: Array
    busy: Spans


@dataclass(frozen=True)
class Idle:
    causes: dict[str, Spans]
    waits: Array  # the calls in which the host waits for the GPU
    sync_before_host_work: Spans  # a sync's recovery that less work on the host would shorten just as well


def assign_idle(work: Work, host: Host, window: Spans, steady_from: int | None, settings: Settings) -> Idle:
    """The causes do not overlap, and together they are all of the idle time."""
    idle = left = window - work.busy
    waits, uploads = _blocking_calls(work, host)
    causes: dict[str, Spans] = {}
    for cause, spans in _suspects(work, host, idle, waits, uploads, steady_from, settings):
        claimed = left & spans
        causes[cause] = causes[cause] | claimed if cause in causes else claimed
        left -= claimed
    return Idle(causes, waits, causes["sync"] & idle.meeting(causes.get("host", NOTHING)))


def _blocking_calls(work: Work, host: Host) -> tuple[Array, Array]:
    """Those that wait for results, and those that stage a copy. A copy to pageable memory blocks, async or not."""
    copies = (work.ops["kind"] == ev.COPY) & (work.launch >= 0)
    ops, calls = work.ops[copies], host.calls[work.launch[copies]]
    blocked = calls["end"] >= ops["end"] - 1000  # it returned no sooner than its copy ended
    download = host.names.match("download", ops) & (blocked | host.names.match("pageable", ops))
    upload = host.names.match("upload", ops) & (blocked | host.names.match("pageable", ops))
    waits = np.concatenate([host.calls[host.names.match("sync_call", host.calls)], calls[download]])
    return waits[np.argsort(waits["start"], kind="stable")], calls[upload]


def _suspects(
    work: Work, host: Host, idle: Spans, waits: Array, uploads: Array, steady_from: int | None, settings: Settings
) -> Iterator[tuple[str, Spans]]:
    """In order of precedence."""
    names, calls, limit = host.names, host.calls, settings.nanoseconds
    short, length = limit("launch_gap"), idle.ends - idle.starts
    early = Spans.between(-(1 << 61), 1 << 61 if steady_from is None else steady_from)
    allocates, lasts = names.match("allocation_call", calls), calls["end"] - calls["start"]
    ordinary = names.match("sync_call", calls) | names.match("copy_call", calls) | names.match("pinning_call", calls)
    slow = ~ordinary & (lasts > np.where(allocates, limit("slow_allocation"), limit("slow_call")))
    yield "startup", (Spans.covering(calls[slow]) | host.marked("startup")) & early
    yield "startup", host.marked("compile") & early
    # The GPU had work in its queue and still shows none: it waits for another stream or GPU, or records were lost.
    following = np.minimum(np.searchsorted(work.ops["start"], idle.ends), len(work.ops) - 1)
    linked = (work.launch[following] >= 0) & (work.ops["start"][following] == idle.ends)
    queued_at = np.where(linked, calls["end"][work.launch[following]], idle.ends) if len(calls) else idle.ends
    queued = Spans.of(np.maximum(idle.starts, queued_at), idle.ends) | (Spans.covering(waits) & idle)
    is_long = queued.ends - queued.starts > limit("slow_call")
    yield "unexplained", Spans(queued.starts[is_long], queued.ends[is_long])
    for cause in ("compile", "checkpoint", "input"):
        yield cause, host.marked(cause)
    yield "communication", host.marked("host_communication")
    yield "allocation", Spans.covering(calls[allocates | names.match("pinning_call", calls)])
    yield "copy", Spans.covering(uploads)
    # Without the wait, the host would have been ahead by as long as it waited, and no more.
    waiting = Spans.covering(waits)
    ahead = np.minimum(waiting.ends - waiting.starts + limit("sync_recovery"), 1 << 60)
    gap = np.minimum(np.searchsorted(idle.ends, waiting.ends), len(length) - 1)
    if len(length):
        drained = (idle.starts[gap] <= waiting.ends + 2000) & (
            idle.starts[gap] >= waiting.starts - limit("sync_recovery")
        )
        yield "sync", Spans.of(idle.starts[gap][drained], np.minimum(idle.ends[gap], waiting.ends + ahead)[drained])
    else:
        yield "sync", idle
    is_short = length <= short
    # With no host events at all, a long gap has no cause that could be named.
    seen = any(len(events) for events in host.events.values())
    yield "launch", Spans(idle.starts[is_short], idle.ends[is_short])
    yield "host" if seen else "unexplained", idle
