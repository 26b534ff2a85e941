"""A timeline as a Chrome trace that Perfetto opens, with NVTX ranges also drawn over the kernels that they launched."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import IO, Any

import numpy as np

from frx.sources.runs.formats import events as ev
from frx.table.table import Array

ACTIVITIES = ("kernel", "nvtx", "nvtx-kernel", "cuda-api")
SKIPPED_ACTIVITIES = ("osrt", "sched")  # which other converters write
_CATEGORIES = {
    ev.KERNEL: "kernel", ev.COPY: "gpu_memcpy", ev.MEMSET: "gpu_memset", ev.GRAPH: "gpu_graph", ev.API: "cuda_runtime",
    ev.OPERATOR: "cpu_op", ev.ANNOTATION: "user_annotation", ev.PYTHON: "python_function", ev.OVERHEAD: "overhead",
}  # fmt: skip
_FIRST_PROCESS, _FIRST_OVERLAY = 1000, 1_000_000  # devices take the process numbers below
Json = dict[str, Any]


def write_chrome_trace(file: IO[str], trace: ev.Trace, activities: Collection[str], metadata: bool) -> int:
    devices = [
        {"id": index, "name": one.name, "numSms": one.sms, "totalGlobalMem": one.memory}
        | (dict(zip(("computeMajor", "computeMinor"), map(int, one.cc.split(".")), strict=True)) if one.cc else {})
        for index, one in trace.devices.items()
    ]
    head: Json = {"displayTimeUnit": "ns", "deviceProperties": devices} | (
        {} if trace.rank is None else {"distributedInfo": {"rank": trace.rank, "world_size": trace.world_size}}
    )
    head |= {"frxTruncated": True} if trace.is_cut else {}
    file.write(json.dumps(head)[:-1] + ', "traceEvents": [\n')
    count = 0
    for count, event in enumerate(_Converter(trace).events(activities, metadata), 1):
        file.write(",\n" * (count > 1) + json.dumps(event))
    file.write("\n]}\n")
    return count


class _Converter:
    def __init__(self, trace: ev.Trace) -> None:
        self._trace, self._names = trace, list(trace.names)
        self._gpu, self._calls = trace.take(ev.KERNEL, ev.COPY, ev.MEMSET, ev.GRAPH), trace.take(ev.API)
        self._ranges = trace.take(ev.OPERATOR, ev.ANNOTATION, ev.PYTHON, ev.OVERHEAD)
        self._origin = min(int(part["start"][0]) for part in (self._gpu, self._calls, self._ranges) if len(part))
        self._tracks: dict[tuple[int, int], str] = {}
        launch = ev.launches_of(self._gpu, self._calls)
        self._launched, self._launches = self._gpu[launch >= 0], self._calls[launch[launch >= 0]]

    def events(self, activities: Collection[str], metadata: bool) -> Iterator[Json]:
        for activity, rows in (("kernel", self._gpu), ("cuda-api", self._calls), ("nvtx", self._ranges)):
            yield from map(self._slice, rows.tolist() if activity in activities else ())
        if {"kernel", "cuda-api"} <= {*activities}:
            for number, (call, op) in enumerate(zip(self._launches.tolist(), self._launched.tolist(), strict=True)):
                yield from self._arrow("ac2g", number, self._slice(call), self._slice(op))
        if "nvtx-kernel" in activities:
            yield from self._overlays("nvtx" in activities)
        if metadata:
            processes = list(self._trace.processes)
            for pid in sorted({pid for pid, _ in self._tracks}):
                name = f"GPU {pid}" if pid < _FIRST_PROCESS else f"Process {processes[pid - _FIRST_PROCESS]}"
                yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
            for (pid, tid), name in self._tracks.items():
                yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}

    def _slice(self, row: ev.Row) -> Json:
        kind, name, owner, lane, start, end, link, blocks = row
        pid, on_gpu = owner + _FIRST_PROCESS * (kind >= ev.API), kind < ev.API
        if (pid, lane + 1) not in self._tracks:
            key = list(self._trace.lanes)[lane]
            self._tracks[pid, lane + 1] = f"Stream {key[2]}" if on_gpu else f"Thread {key[1]}"
        args = ({} if link == ev.NO_LINK else {"correlation": link}) | ({"device": owner} if on_gpu else {})
        times = {"ts": (start - self._origin) / 1000, "dur": (end - start) / 1000}
        return {
            "ph": "X",
            "cat": _CATEGORIES[kind],
            "name": self._names[name],
            "pid": pid,
            "tid": lane + 1,
            **times,
            "args": args | ({"grid": [blocks, 1, 1]} if blocks else {}),
        }

    def _arrow(self, category: str, number: int, source: Json, target: Json) -> Iterator[Json]:
        for phase, at in (("s", source), ("f", target)):
            yield {"ph": phase, "cat": category, "name": category, "id": number, "bp": "e"} | {
                key: at[key] for key in ("pid", "tid", "ts")
            }

    def _overlays(self, with_arrows: bool) -> Iterator[Json]:
        """Per stream, where operations run in the order of their launches, so that nested ranges stay nested."""
        number = len(self._launched)
        for thread, stream in np.unique(np.stack([self._launches["lane"], self._launched["lane"]]), axis=1).T.tolist():
            chosen = np.flatnonzero((self._launches["lane"] == thread) & (self._launched["lane"] == stream))
            chosen = chosen[np.argsort(self._launches["start"][chosen], kind="stable")]
            times, ops = self._launches["start"][chosen], self._launched[chosen]
            ranges: Array = self._ranges[(self._ranges["lane"] == thread) & (self._ranges["kind"] != ev.PYTHON)]
            firsts, lasts = np.searchsorted(times, ranges["start"]), np.searchsorted(times, ranges["end"], "right")
            track = (int(ops["owner"][0]), _FIRST_OVERLAY + len(self._tracks))
            for row, first, last in zip(ranges.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
                if first < last:
                    self._tracks[track] = f"NVTX on stream {list(self._trace.lanes)[stream][2]}"
                    start, end = int(ops["start"][first:last].min()), int(ops["end"][first:last].max())
                    overlay = {
                        "ph": "X",
                        "cat": "gpu_user_annotation",
                        "name": self._names[row[1]],
                        "pid": track[0],
                        "tid": track[1],
                    }
                    overlay |= {
                        "ts": (start - self._origin) / 1000,
                        "dur": (end - start) / 1000,
                        "args": {"operations": last - first},
                    }
                    yield overlay
                    yield from (
                        self._arrow("nvtx", number := number + 1, self._slice(row), overlay) if with_arrows else ()
                    )
