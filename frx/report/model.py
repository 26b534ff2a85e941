"""The report. `report.schema.json` describes its JSON form. Unknown is None."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from frx.engine.gpu import Peak
from frx.table.table import Note, Value

if TYPE_CHECKING:
    from frx.timeline.variation import Variation

SCHEMA_VERSION = 1


def plain(value: Any) -> Any:
    """Dataclasses as dicts and tuples as lists, with nothing that JSON cannot hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value


class Record:
    """Read by attribute, or by key as in the JSON."""

    def __getitem__(self, key: str) -> Any:
        return plain(vars(self)[key])

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


@dataclass(frozen=True)
class Measure(Record):
    fact: str
    title: str
    value: Value
    unit: str
    mark: str | None = None  # in the table of metrics: bad, warn, ok or missing
    predicted: bool = False


@dataclass(frozen=True)
class Location(Record):
    file: str | None
    line: int | None
    text: str | None = None
    sass: str | None = None
    address: str | None = None
    share: float | None = None  # of the finding's cost over all lines
    evidence: tuple[Measure, ...] = ()


@dataclass(frozen=True)
class Advice(Record):
    do: str
    effort: str | None
    risk: str | None


@dataclass(frozen=True)
class Target(Record):
    fact: str
    title: str
    unit: str
    was: Value
    direction: str
    target: Value


@dataclass(frozen=True)
class Validation(Record):
    command: str | None
    targets: tuple[Target, ...]


@dataclass(frozen=True)
class Finding(Record):
    rule: str
    title: str
    kind: str
    status: str
    confidence: str
    doubts: tuple[str, ...]
    kernel: str | None
    kernel_index: int | None
    rank: int | None
    saving: float | None
    score: float | None
    speedup: float | None
    share: float | None  # the subject's, of all time
    extent: float  # the share of the subject's time in which the rule fires
    message: str
    evidence: tuple[Measure, ...]
    locations: tuple[Location, ...]
    breakdown: tuple[Measure, ...]
    explains: tuple[str, ...]
    rivals: tuple[str, ...]
    why: str
    unless: str | None
    actions: tuple[Advice, ...]
    validation: Validation


@dataclass(frozen=True)
class Roofline(Record):
    precision: str
    flops: float | None
    intensity: float | None
    ridge: float | None
    side: str | None
    mfu: float | None
    peak: Peak | None
    bandwidth: Peak | None


@dataclass(frozen=True)
class Undecided(Record):
    rule: str
    lacks: tuple[str, ...]


@dataclass(frozen=True)
class Kernel(Record):
    name: str
    function: str
    label: str
    launches: int
    duration_s: float | None
    share: float | None
    spread: float | None  # the standard deviation of launches of one shape, over their mean
    at_stake_s: float | None
    primary: str | None
    gpu: int
    launch_index: int  # of the launch that the metrics are from, counting all launches of the input
    file: str | None
    line: int | None
    launch: str | None  # what a prediction is for
    metrics: tuple[Measure, ...]
    roofline: Roofline | None
    ruled_out: tuple[str, ...]
    refuted: tuple[str, ...]
    undecided: tuple[Undecided, ...]
    operator: str | None
    annotation: str | None
    lines: tuple[dict[str, Value], ...]  # what the walk counted on each source line


@dataclass(frozen=True)
class Tax(Record):
    score: int
    band: str
    contributors: tuple[Measure, ...]


@dataclass(frozen=True)
class WaitView(Record):
    phase: str
    call: str
    file: str | None
    line: int | None
    share: float  # of the steps, on the host's clock


@dataclass(frozen=True)
class RangeView(Record):
    name: str
    file: str | None
    line: int | None
    end_line: int | None
    entries: int
    total_s: float
    share: float | None
    self_share: float | None
    self_per_step_s: float | None


@dataclass(frozen=True)
class RunView(Record):
    primary: str | None
    window_s: float | None  # the time judged, where a GPU was recorded
    metrics: tuple[Measure, ...]
    ruled_out: tuple[str, ...]
    refuted: tuple[str, ...]
    undecided: tuple[Undecided, ...]
    tax: Tax | None
    waits: tuple[WaitView, ...] = ()
    ranges: tuple[RangeView, ...] = ()


@dataclass(frozen=True)
class TimelineView(Record):
    rank: int | None
    device: int | None
    kernel_count: int
    kernel_time_s: float
    busy_s: float
    span_s: float
    source: str
    shares: dict[str, Value]  # of the time judged: busy, and each cause of idle time


@dataclass(frozen=True)
class StepsView(Record):
    count: int
    mean_s: float
    shares: dict[str, float]
    warm_up: int
    per_second: float
    spread: float | None
    variation: Variation | None = None  # what a comparison's interval is made from


@dataclass(frozen=True)
class GpuInfo(Record):
    name: str | None
    cc: str | None
    family: str | None
    rulebook: str
    origin: str
    peaks: dict[str, Peak]


@dataclass(frozen=True)
class Step(Record):
    """Something to do next."""

    purpose: str
    commands: tuple[str, ...]


@dataclass(frozen=True)
class Report(Record):
    schema_version: int
    primary: str | None
    confidence: str | None
    inputs: tuple[str, ...]
    layers: tuple[str, ...]
    gpus: tuple[GpuInfo, ...]
    findings: tuple[Finding, ...]
    kernels: tuple[Kernel, ...]
    focus: int | None  # the index of the kernel that the verdict, the notes and the next steps are about
    run: RunView | None
    timelines: tuple[TimelineView, ...]
    steps: StepsView | None
    notes: tuple[Note, ...]
    next_steps: tuple[Step, ...]
