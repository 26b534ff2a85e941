"""PyTorch profiler traces of every era, on CUDA and ROCm."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from frx.errors import FrxError
from frx.sources.runs.formats import events as ev
from frx.sources.runs.formats.json_events import Args, Event, EventStream
from frx.sources.stream import Stream

_KINDS = {
    **dict.fromkeys(("kernel", "Kernel"), ev.KERNEL),
    **dict.fromkeys(("gpu_memcpy", "Memcpy"), ev.COPY),
    **dict.fromkeys(("gpu_memset", "Memset"), ev.MEMSET),
    **dict.fromkeys(("cuda_runtime", "cuda_driver", "Runtime"), ev.API),
    **dict.fromkeys(("cpu_op", "Operator"), ev.OPERATOR),
    "gpu_graph": ev.GRAPH,
    "user_annotation": ev.ANNOTATION,
    "python_function": ev.PYTHON,
    "overhead": ev.OVERHEAD,
}
_FARTHEST_US = 1e13  # four months from the first event
_NO_ARGS = Args()


def read_kineto(stream: Stream, name: str) -> ev.Trace:
    source, builder = EventStream(stream), _Builder(ev.Trace(name))
    for batch in source.batches():
        builder.add(batch)
    trace, lost = builder.trace, source.lost + builder.impossible
    cut = stream.cut_off or not (source.closed or (source.is_bare and not source.lost))  # a bare array may be left open
    if not builder.count:
        problem = (
            "is truncated before its first event"
            if cut
            else f"has {lost} unreadable event(s) and no other"
            if lost
            else "holds no events of a PyTorch profiler trace"
        )
        raise FrxError(f"{stream.name} {problem}")
    if cut:
        trace.note(
            "truncated_input",
            f"is truncated after {builder.count:,} events. All later ones are lost, and {lost} event(s) at the cut.",
        )
    elif lost:
        trace.note("damaged_rows", f"has {lost} unreadable event(s), which were skipped.")
    if source.mended:
        trace.note("mended_json", f"is not valid JSON; {source.mended} event(s) were repaired.")
    _read_header(trace, source.around.decode(errors="replace"))
    if trace.is_cut and not cut:
        trace.note("truncated_input", "was converted from a truncated trace.")
    trace.is_cut |= cut
    if not any(one.name for one in trace.devices.values()) and any(re.match("hip[A-Z]", n) for n in trace.names):
        trace.devices = dict.fromkeys(np.unique(trace.take(ev.KERNEL)["owner"]).tolist(), ev.Device("an AMD GPU"))
    return trace


def _whole(value: Any) -> int | None:
    """AMD writes some numbers as text."""
    if isinstance(value, str) and (found := re.fullmatch(r"(?:[A-Za-z ]+ )?(0x[0-9a-f]{1,7}|[1-9]\d{0,8}|0)", value)):
        return int(found[1], 0)
    return value if isinstance(value, int) and 0 <= value < 1 << 62 else None


class _Builder:
    def __init__(self, trace: ev.Trace) -> None:
        self.trace = trace
        self.count = self.impossible = 0
        self._origin: float | None = None
        self._open: dict[tuple[Any, Any], list[Event]] = defaultdict(list)

    def add(self, batch: list[Event]) -> None:
        names, processes, lanes = self.trace.names, self.trace.processes, self.trace.lanes
        rows: list[ev.Row] = []
        for event in batch:
            if event.ph != "X" and not (event := self._completed(event)):  # type: ignore[assignment]
                continue
            kind = _KINDS.get(event.cat or "")
            if kind is None:
                continue
            if self._origin is None and event.ts is not None and math.isfinite(event.ts):
                self._origin = math.floor(event.ts)
            start, duration = math.nan if event.ts is None else event.ts - (self._origin or 0), event.dur
            if duration is None or not (0 <= duration < _FARTHEST_US and -_FARTHEST_US < start < _FARTHEST_US):
                self.impossible += 1
                self.trace.lost_gpu_events += kind < ev.API
                continue
            begin, link, blocks = round(start * 1000), ev.NO_LINK, 0
            if kind <= ev.API:
                args = event.args or _NO_ARGS
                link = _whole(args.correlation) or ev.NO_LINK
            if kind < ev.API:
                owner = next((n for n in map(_whole, (args.device, event.pid)) if n is not None and n < 1 << 31), 0)
                lane = lanes["stream", owner, event.tid]
                with contextlib.suppress(TypeError, ValueError, OverflowError):
                    blocks = max(min(math.prod(map(int, args.grid[:3])), 2**31 - 1), 0)
                if args.group is not None:
                    self.trace.groups[link] = str(args.group)
            else:
                owner, lane = processes[event.pid], lanes[event.pid, event.tid]
            rows.append((kind, names[event.name], owner, lane, begin, begin + round(duration * 1000), link, blocks))
        self.count += len(rows)
        self.trace.add(rows)

    def _completed(self, event: Event) -> Event | None:
        """Take note of an event without a duration. An end event completes its begin event."""
        if event.ph == "B":
            self._open[event.pid, event.tid].append(event)
        elif event.ph == "E" and (stack := self._open[event.pid, event.tid]):
            begun = stack.pop()
            begun.dur = None if event.ts is None or begun.ts is None else event.ts - begun.ts
            return begun
        elif event.name == "[memory]" and event.args and (device := _whole(event.args.memory_device)) is not None:
            allocated, reserved = _whole(event.args.allocated), _whole(event.args.reserved)
            if allocated is not None:
                old = self.trace.memory_peaks.get(device, (0, None))
                self.trace.memory_peaks[device] = (max(old[0], allocated), max(old[1] or 0, reserved or 0) or None)
        return None


def _read_header(trace: ev.Trace, text: str) -> None:
    """Key by key, since the text around the events may be cut or invalid too."""

    def value(key: str) -> Any:
        found = re.search(rf'"{key}"\s*:\s*', text)
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, found.end())[0] if found else None

    distributed, devices = value("distributedInfo"), value("(?:device|compute)Properties")
    if isinstance(distributed, dict):
        trace.rank, trace.world_size = _whole(distributed.get("rank")), _whole(distributed.get("world_size"))
    trace.is_cut = value("frxTruncated") is True
    for at, entry in enumerate(devices if isinstance(devices, list) else []):
        if isinstance(entry, dict):
            name = str(entry.get("name") or "") or None
            major, minor = (_whole(entry.get(f"compute{part}", entry.get(part.lower()))) for part in ("Major", "Minor"))
            is_nvidia = entry.get("warpSize", 32) == 32 and not re.search("AMD|Radeon|Instinct", name or "")
            cc = f"{major}.{minor}" if major and minor is not None and is_nvidia else None
            index = _whole(entry.get("id"))
            trace.devices[at if index is None else index] = ev.Device(
                name, cc, _whole(entry.get("numSms")) or None, _whole(entry.get("totalGlobalMem")) or None
            )
