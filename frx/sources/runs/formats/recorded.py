"""The events that frx's recorder writes to raw/trace.jsonl."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from frx.errors import FrxError
from frx.recorder.events import FORMAT_VERSION
from frx.sources.runs.formats.step_log import HostStep, StepLog, json_lines
from frx.table.table import Note

Place = tuple[str, int, str]
_Whole = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
_Ranges = list[tuple[int, _Whole, _Whole, _Whole]]
_Transfers = list[tuple[_Whole, str, str, Place]]
_KINDS = ("marked", "update", "marked_other", "pass")  # the best first
_LONG_TAIL = 5.0


class _Step(msgspec.Struct):
    kind: Literal["marked", "update", "marked_other", "pass"]
    count: Annotated[int, msgspec.Meta(ge=1, le=1 << 62)]
    duration_ns: _Whole
    rank: _Whole | None = None
    host_ns: dict[str, _Whole] = {}
    stream_ns: dict[str, _Whole] | None = None
    waits: list[tuple[str, str, str | None, int | None, str | None, _Whole]] = []
    ranges: _Ranges = []
    samples: _Whole | None = None
    shape_changes: _Whole | None = None
    loss: float | Literal["nan", "inf", "-inf"] | None = None
    profiled: bool = False
    memory: dict[str, _Whole] = {}


class MarkerPlace(msgspec.Struct):
    id: int
    name: str
    file: str
    lines: tuple[int, int] | None = None
    refused: str | None = None


@dataclass
class _Process:
    log: StepLog = field(default_factory=lambda: StepLog(uses_gpu=False))
    kinds: dict[str, list[HostStep]] = field(default_factory=lambda: defaultdict(list))
    has_exited: bool = False
    tail_s: float = 0.0


@dataclass
class Recorded:
    logs: list[StepLog] = field(default_factory=list)  # of the processes that have steps
    markers: dict[int, MarkerPlace] = field(default_factory=dict)
    fired: set[int] = field(default_factory=set)
    totals: dict[int, tuple[float, int]] = field(
        default_factory=dict
    )  # by marker, in and out of steps: seconds, entries
    stacks: Counter[tuple[str, tuple[Place, ...]]] = field(default_factory=Counter)
    exported: list[str] = field(default_factory=list)
    others: list[dict[str, Any]] = field(default_factory=list)  # what a tuner asked to be told
    gpu_name: str | None = None
    stopped: bool = False
    is_whole: bool = True  # every process with steps wrote its last line
    notes: list[Note] = field(default_factory=list)

    @property
    def has_steps(self) -> bool:
        return bool(self.logs)

    def files(self) -> list[str]:
        sampled = (place[0] for _, places in self.stacks for place in places)
        return sorted({*sampled, *(marker.file for marker in self.markers.values())})


def read_recorded_file(path: Path) -> Recorded:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return read_recorded(json_lines(file, path.name, []), path.name)
    except OSError:
        return Recorded()


def read_recorded(records: Iterable[dict[str, Any]], name: str) -> Recorded:
    recorded, processes, damaged = Recorded(), defaultdict[str, _Process](_Process), 0
    for record in records:
        if isinstance(version := record.get("frx"), int) and version > FORMAT_VERSION:
            raise FrxError(f"{name} has format version {version}, and this frx reads {FORMAT_VERSION}; upgrade frx")
        try:
            _take(recorded, processes[str(record.get("pid"))], record)
        except (msgspec.ValidationError, KeyError):
            damaged += 1
    if damaged:
        recorded.notes.append(
            Note("damaged_rows", f"{name} has {damaged} event(s) of the wrong shape, which were skipped.")
        )
    best = next((kind for kind in _KINDS if any(kind in one.kinds for one in processes.values())), None)
    for process in (one for one in processes.values() if best in one.kinds):
        process.log.steps = process.kinds[str(best)]
        recorded.logs.append(process.log)
        recorded.is_whole &= process.has_exited
        if process.tail_s > max(sum(step.duration for step in process.log.steps), _LONG_TAIL):
            message = f"The {process.tail_s:.0f} s after the last step are longer than all steps, and are not judged."
            recorded.notes.append(Note("time_outside_steps", message))
    return recorded


def _take(recorded: Recorded, process: _Process, record: dict[str, Any]) -> None:
    kind = record.get("event_type")
    if kind == "step":
        step = msgspec.convert(record, _Step)
        process.kinds[step.kind].append(_host_step(step))
        process.log.rank = step.rank
        process.log.memory |= step.memory
        _add_totals(recorded, step.ranges)
    elif kind == "outside":
        _add_totals(recorded, msgspec.convert(record.get("ranges", []), _Ranges))
        process.tail_s = msgspec.convert(record["duration_ns"], _Whole) / 1e9 * (record["when"] == "after")
    elif kind == "device":
        process.log.uses_gpu, recorded.gpu_name = True, msgspec.convert(record["name"], str)
    elif kind == "marker":
        marker = msgspec.convert(record, MarkerPlace)
        recorded.markers[marker.id] = marker
    elif kind == "fired":
        recorded.fired.add(msgspec.convert(record["id"], int))
    elif kind == "stacks":
        for count, phase, places in msgspec.convert(record["stacks"], list[tuple[_Whole, str, tuple[Place, ...]]]):
            recorded.stacks.update({(phase, places): count} if places and count else {})
        for count, phase, call, place in msgspec.convert(record.get("transfers", []), _Transfers):
            process.log.transfers[phase, call, *place] += count
    elif kind == "window":
        process.log.paused_s = msgspec.convert(record["paused_ns"], _Whole) / 1e9
    elif kind == "data_parallel":
        process.log.is_data_parallel = True
    elif kind == "exported":
        recorded.exported.append(str(record["path"]))
    elif kind == "warning":
        recorded.notes.append(Note(str(record["code"]), str(record["message"])))
        process.log.uses_gpu = process.log.uses_gpu or record["code"] == "other_device"
    elif kind in ("exit", "stopped"):
        process.has_exited = True
        recorded.stopped |= kind == "stopped"
        if "bookkeeping_ns" in record:
            process.log.bookkeeping_s = msgspec.convert(record["bookkeeping_ns"], _Whole) / 1e9
    elif kind == "setting":
        recorded.others.append(record)


def _add_totals(recorded: Recorded, ranges: _Ranges) -> None:
    for marker, time, _, entries in ranges:
        before = recorded.totals.get(marker, (0.0, 0))
        recorded.totals[marker] = (before[0] + time / 1e9, before[1] + entries)


def _host_step(step: _Step) -> HostStep:
    return HostStep(
        step.duration_ns / 1e9,
        {phase: time / 1e9 for phase, time in step.host_ns.items()},
        step.count,
        step.shape_changes,
        stream=None if step.stream_ns is None else {phase: time / 1e9 for phase, time in step.stream_ns.items()},
        waits={wait[:5]: wait[5] / 1e9 for wait in step.waits},
        ranges={marker: (time / 1e9, own / 1e9) for marker, time, own, _ in step.ranges},
        samples=step.samples,
        loss=None if step.loss is None else float(step.loss),
        profiled=step.profiled,
    )
