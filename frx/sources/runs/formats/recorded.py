"""The events that frx's recorder writes to raw/trace.jsonl."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from frx.errors import FrxError
from frx.recorder.events import FORMAT_VERSION
from frx.sources.runs.formats.step_log import HostStep, MarkerTime, StepLog, json_lines
from frx.table.table import Note

Frame = tuple[str, int, str]  # a frame of a stack: file, line, function
_Whole = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
_Ranges = list[tuple[int, _Whole, _Whole, _Whole]]  # marker, nanoseconds, those outside other markers, entries
_Stacks = list[tuple[_Whole, str, tuple[Frame, ...]]]  # samples, phase, frames
_Transfers = list[tuple[_Whole, str, str, Frame]]  # samples, phase, call, frame
_STEP_KINDS = ("marked", "update", "marked_other", "pass")  # how the recorder found a step, the surest way first


class _StepEvent(msgspec.Struct):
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


class MarkerTotal(NamedTuple):
    seconds: float = 0.0
    entries: int = 0


@dataclass
class _Process:
    log: StepLog = field(default_factory=lambda: StepLog(uses_gpu=False))
    steps_by_kind: dict[str, list[HostStep]] = field(default_factory=lambda: defaultdict(list))
    has_exited: bool = False


@dataclass
class Recorded:
    """All that the recorder wrote of one run."""

    logs: list[StepLog] = field(default_factory=list)  # of the processes that have steps
    markers: dict[int, MarkerPlace] = field(default_factory=dict)
    fired: set[int] = field(default_factory=set)
    totals: dict[int, MarkerTotal] = field(default_factory=dict)  # by marker, in and out of steps
    stacks: Counter[tuple[str, tuple[Frame, ...]]] = field(default_factory=Counter)  # samples by phase and frames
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
        """Return the source files that were sampled or marked."""
        sampled = (file for _, places in self.stacks for file, _, _ in places)
        return sorted({*sampled, *(marker.file for marker in self.markers.values())})


def read_recorded_file(path: Path) -> Recorded:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return read_recorded(json_lines(file, path.name, []), path.name)
    except OSError:
        return Recorded()


def read_recorded(records: Iterable[dict[str, Any]], name: str) -> Recorded:
    recorded = Recorded()
    processes: dict[str, _Process] = defaultdict(_Process)
    damaged = 0
    for record in records:
        if isinstance(version := record.get("frx"), int) and version > FORMAT_VERSION:
            raise FrxError(f"{name} has format version {version}, and this frx reads {FORMAT_VERSION}; upgrade frx")
        try:
            _take_event(recorded, processes[str(record.get("pid"))], record)
        except (msgspec.ValidationError, KeyError, UnicodeError):
            damaged += 1
    if damaged:
        message = f"{name} has {damaged} event(s) of the wrong shape, which were skipped."
        recorded.notes.append(Note("damaged_rows", message))
    _choose_steps(recorded, list(processes.values()))
    return recorded


def _choose_steps(recorded: Recorded, processes: list[_Process]) -> None:
    """Keep the surest kind of step that any process has, and the logs of the processes that have it."""
    found = {kind for process in processes for kind in process.steps_by_kind}
    if not found:
        return
    kind = min(found, key=_STEP_KINDS.index)
    for process in processes:
        if kind in process.steps_by_kind:
            process.log.steps = process.steps_by_kind[kind]
            recorded.logs.append(process.log)
            recorded.is_whole &= process.has_exited


def _take_event(recorded: Recorded, process: _Process, record: dict[str, Any]) -> None:
    log = process.log
    match record.get("event_type"):
        case "step":
            _take_step(recorded, process, msgspec.convert(record, _StepEvent))
        case "outside":
            _add_totals(recorded, msgspec.convert(record.get("ranges", []), _Ranges))
            seconds = _seconds(record["duration_ns"])
            log.tail_s = seconds if record["when"] == "after" else 0.0
        case "device":
            recorded.gpu_name = msgspec.convert(record["name"], str)
            log.uses_gpu = True
        case "marker":
            marker = msgspec.convert(record, MarkerPlace)
            recorded.markers[marker.id] = marker
        case "fired":
            recorded.fired.add(msgspec.convert(record["id"], int))
        case "stacks":
            _take_stacks(recorded, log, record)
        case "window":
            log.paused_s = _seconds(record["paused_ns"])
        case "data_parallel":
            log.is_data_parallel = True
        case "exported":
            recorded.exported.append(str(record["path"]))
        case "warning":
            recorded.notes.append(Note(str(record["code"]), str(record["message"])))
            if record["code"] == "other_device":
                log.uses_gpu = True
        case "exit" | "stopped" as ending:
            process.has_exited = True
            recorded.stopped |= ending == "stopped"
            if "bookkeeping_ns" in record:
                log.bookkeeping_s = _seconds(record["bookkeeping_ns"])
        case "setting":
            recorded.others.append(record)


def _seconds(nanoseconds: Any) -> float:
    return float(msgspec.convert(nanoseconds, _Whole) / 1e9)


def _take_step(recorded: Recorded, process: _Process, step: _StepEvent) -> None:
    process.steps_by_kind[step.kind].append(_host_step(step))
    process.log.rank = step.rank
    process.log.memory |= step.memory
    _add_totals(recorded, step.ranges)


def _take_stacks(recorded: Recorded, log: StepLog, record: dict[str, Any]) -> None:
    for count, phase, places in msgspec.convert(record["stacks"], _Stacks):
        if places and count:
            recorded.stacks[phase, places] += count
    for count, phase, call, place in msgspec.convert(record.get("transfers", []), _Transfers):
        log.transfers[phase, call, *place] += count


def _add_totals(recorded: Recorded, ranges: _Ranges) -> None:
    for marker, time, _, entries in ranges:
        before = recorded.totals.get(marker, MarkerTotal())
        recorded.totals[marker] = MarkerTotal(before.seconds + time / 1e9, before.entries + entries)


def _host_step(step: _StepEvent) -> HostStep:
    return HostStep(
        duration=step.duration_ns / 1e9,
        phases={phase: time / 1e9 for phase, time in step.host_ns.items()},
        count=step.count,
        shape_changes=step.shape_changes,
        stream=None if step.stream_ns is None else {phase: time / 1e9 for phase, time in step.stream_ns.items()},
        waits={(phase, call, file, line, name): time / 1e9 for phase, call, file, line, name, time in step.waits},
        ranges={marker: MarkerTime(time / 1e9, own / 1e9) for marker, time, own, _ in step.ranges},
        samples=step.samples,
        loss=None if step.loss is None else float(step.loss),
        profiled=step.profiled,
    )
