"""What is kept of one GPU's trace."""

from __future__ import annotations

from dataclasses import dataclass, field

from frx.readers.traces import events as ev
from frx.table.table import Array, Note, Value
from frx.timeline.steps import Steps
from frx.timeline.strip import Strip


@dataclass(frozen=True)
class Totals:
    """Over the whole file."""

    kernel_count: int
    kernel_time_s: float
    busy_s: float
    span_s: float


@dataclass(frozen=True)
class KernelTotal:
    name: str
    count: int
    time_s: float
    share: float  # of the time that is judged
    operator: str | None
    annotation: str | None


@dataclass
class Timeline:
    """One GPU of one rank, or a host alone."""

    source: str
    rank: int | None
    device: int | None = None
    model: ev.Device = field(default_factory=ev.Device)
    world_size: int | None = None
    totals: Totals | None = None
    steps: Steps | None = None
    values: dict[str, Value] = field(default_factory=dict)  # by fact
    kernels: list[KernelTotal] = field(default_factory=list)
    collectives: dict[tuple[str, str], Array] = field(default_factory=dict)  # by name and group: seconds, in order
    collectives_window_s: float | None = None  # if they are not from the time judged
    collectives_grouped: float = 1.0  # how many each entry stands for
    notes: list[Note] = field(default_factory=list)
    strip: Strip | None = None

    def note(self, note_id: str, message: str) -> None:
        self.notes.append(Note(note_id, f"{self.source} {message}"))
