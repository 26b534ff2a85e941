"""Everything that was recorded of one run: traces, the host's steps and GPU health, from files or a bundle."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from frx.errors import FrxError
from frx.readers import sniff
from frx.readers.parts import Part
from frx.readers.stream import Progress, Stream
from frx.readers.traces.events import Device
from frx.readers.traces.manifest import Manifest, read_host_metrics
from frx.readers.traces.recorded import Recorded, read_recorded
from frx.readers.traces.step_log import StepLog, json_lines, read_fournex_events, read_fournex_summary
from frx.readers.traces.telemetry import Telemetry, read_telemetry
from frx.table.table import Note, Value
from frx.timeline.health import health_facts
from frx.timeline.host import Settings
from frx.timeline.logged import add_logged, add_logged_collectives
from frx.timeline.model import Timeline
from frx.timeline.ranges import RangeTime, marker_notes, range_times
from frx.timeline.ranks import add_skew
from frx.timeline.reduce import Workers, read_trace, summarize_parts
from frx.timeline.steps import summarize_steps
from frx.timeline.summary import summarize

_NOTES_OF_A_KIND = 3
_FEWEST_PIECES = 4000


@dataclass
class Run:
    timelines: list[Timeline]
    health: dict[str, Value]
    notes: list[Note]
    model: Device
    manifest: Manifest
    machine: dict[str, Value]
    ranges: list[RangeTime]
    has_stacks: bool


@dataclass
class RunReader:
    settings: Settings
    _traces: list[Part] = field(default_factory=list)
    _timelines: list[Timeline] = field(default_factory=list)
    _logs: list[StepLog] = field(default_factory=list)
    _summaries: list[Part] = field(default_factory=list)
    _telemetry: Telemetry = field(default_factory=Telemetry)
    _notes: list[Note] = field(default_factory=list)
    _failures: list[str] = field(default_factory=list)
    _recorded: list[Recorded] = field(default_factory=list)
    _manifests: list[Manifest] = field(default_factory=list)
    _machine: dict[str, Value] = field(default_factory=dict)

    def take(self, kind: str, stream: Stream, part: Part) -> None:
        if kind in (sniff.TRACE, sniff.NSYS):
            if part.member or part.plain_file:
                self._traces.append(part)
            else:  # a pipe cannot be opened again
                self._timelines += summarize(read_trace(stream, part), self.settings)
        elif kind == sniff.TELEMETRY:
            log = read_telemetry(stream.lines(), part.name)
            self._telemetry.samples |= {
                f"{part.inside or part.path} {gpu}": samples for gpu, samples in log.samples.items()
            }
            self._telemetry.models |= log.models
            self._telemetry.notes += log.notes
            if not log.samples and not part.inside:
                self.failed(f"{stream.name} has nvidia-smi's header but no samples")
        elif kind == sniff.STEP_LOG:
            is_ours = '"frx":' in stream.head_text(200)
            records = iter(json_lines(stream.lines(), part.name, self._notes))
            if is_ours:
                self._recorded.append(read_recorded(records, part.name))
                self._logs += self._recorded[-1].logs
            else:
                self._logs += read_fournex_events(records)
        elif kind == sniff.SUMMARY:
            self._summaries.append(part)

    def take_manifest(self, manifest: Manifest) -> None:
        self._manifests.append(manifest)
        if len(self._manifests) > 1 and not all(
            one.is_one_rank and one.name == manifest.name for one in self._manifests
        ):
            raise FrxError("these are several runs; analyze one, or give two to `frx compare`")
        self._notes += [*manifest.ending(), *manifest.notes]

    def take_host_metrics(self, stream: Stream) -> None:
        self._machine = read_host_metrics(stream.lines())

    def take_metadata(self, stream: Stream) -> None:
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            status = json.loads(stream.head_text(1 << 20)).get("exit_code")
            if isinstance(status, int) and status:
                self._notes.append(
                    Note(
                        "workload_failed",
                        f"The workload failed with exit status {status}, so the run may be cut short.",
                    )
                )

    def note(self, note_id: str, message: str) -> None:
        self._notes.append(Note(note_id, message))

    def failed(self, reason: str) -> None:
        self._failures.append(reason)

    def finish(self, jobs: int | None, cluster: str | None, progress: Progress | None) -> Run:
        pieces = self.settings.pieces and max(self.settings.pieces // max(len(self._traces), 1), _FEWEST_PIECES)
        for result in summarize_parts(
            self._traces, replace(self.settings, pieces=pieces), Workers(jobs, cluster), progress
        ):
            if isinstance(result, str):
                self.failed(result)
            else:
                self._timelines += result
        manifest = next(iter(self._manifests), Manifest("unknown"))
        self._check_the_set()
        ranges = self._read_markers(manifest)
        self._add_steps(manifest)
        add_skew(self._timelines)
        health, notes = health_facts(self._telemetry) if self._telemetry.samples else ({}, [])
        if not self._timelines and not health and not ranges:
            said = [*self._failures[:_NOTES_OF_A_KIND], *(note.message for note in _thinned(self._notes))]
            nothing = "the run holds no steps, no trace and no GPU samples"
            raise FrxError("\n".join(said if self._failures else [nothing, *said]))
        unreadable = [Note("unreadable_file", f"Left out: {reason}") for reason in self._failures]
        notes = [*self._notes, *unreadable, *(note for one in self._timelines for note in one.notes), *notes]
        timelines = sorted(self._timelines, key=lambda one: (one.rank or 0, one.device or 0))
        named = Device(
            next(filter(None, (*self._telemetry.models.values(), *(one.gpu_name for one in self._recorded))), None)
        )
        return Run(
            timelines,
            health,
            _thinned(notes),
            next((one.model for one in timelines if one.model.name or one.model.cc), named),
            manifest,
            self._machine,
            ranges,
            any(one.stacks for one in self._recorded),
        )

    def _check_the_set(self) -> None:
        """Timelines are averaged, which is right only for the whole of one job."""
        first: dict[object, Timeline] = {}
        for at, one in enumerate(self._timelines):
            kept = first.setdefault((one.source.partition(".")[0], one.rank, one.device, one.totals or at), one)
            if kept is not one:
                self._notes.append(Note("duplicate_trace", f"{one.source} repeats {kept.source}, and is left out."))
        self._timelines = list(first.values())
        if len(names := {one.model.name for one in self._timelines if one.totals and one.model.name}) > 1:
            message = f"The timelines are of different GPUs ({'; '.join(sorted(names))}), and may not be one job."
            self._notes.append(Note("mixed_inputs", message))
        ranks = {one.rank for one in self._timelines}
        if 1 < len(ranks) < (size := max(one.world_size or 0 for one in self._timelines) if ranks else 0):
            message = f"These are {len(ranks)} of {size} ranks. The one that keeps the others waiting may be missing."
            self._notes.append(Note("missing_ranks", message))

    def _read_markers(self, manifest: Manifest) -> list[RangeTime]:
        for recorded in self._recorded or [Recorded()]:
            self._notes += recorded.notes + marker_notes(recorded, manifest)
            if not recorded.is_whole and manifest.status == "completed":
                self.note(
                    "run_cut_short",
                    "The recording was cut short: a process skipped its exit handlers, or the disk was full.",
                )
        return [one for recorded in self._recorded for one in range_times(recorded, self.settings)]

    def _add_steps(self, manifest: Manifest) -> None:
        for at, log in enumerate(self._logs):
            if log.samples and not self._telemetry.samples:
                self._telemetry.samples[f"process {at}"] = log.samples
        logs = [log for log in self._logs if log.steps]
        for part in () if logs else self._summaries:
            try:
                with part.open() as stream:
                    logs.append(read_fournex_summary("\n".join(stream.lines()), stream.name))
                self._notes.append(
                    Note("from_summary", f"The run has no raw events, so its steps are taken from {part.name}.")
                )
            except FrxError as error:
                self.failed(str(error))
        logged = [(log, steps) for log in logs if (steps := summarize_steps(log.steps, self.settings))]
        if logged:
            self._timelines = [one for one in self._timelines if one.totals]
        traced = list(self._timelines)
        ranks = []
        for log, steps in logged:
            own = [one for one in traced if one.rank == log.rank or len(logged) == 1]
            if not own:
                own = [Timeline("the run", log.rank)]
                uses_gpu = bool(traced or self._telemetry.samples) if log.uses_gpu is None else log.uses_gpu
                own[0].values["timeline.uses_gpu"] = float(uses_gpu)
                self._timelines += own
            for one in own:
                add_logged(one, log, steps, manifest)
            ranks.append((own[0], log, steps))
        add_logged_collectives(ranks)
        if logged and not traced:
            message = "The run has no GPU timeline: its times are the host's, and the GPU's idle time was not measured."
            if all(log.uses_gpu is False for log, _ in logged):
                message = "The job ran on the CPU, so its times are the host's, and nothing is said of a GPU."
            elif any(step.stream is not None for _, steps in logged for step in steps.judged):
                message = "The run has no GPU timeline, so the GPU's idle time is known only during the host's waits."
            self.note("gpu_not_recorded", message)


def _thinned(notes: Sequence[Note]) -> list[Note]:
    """A thousand ranks may all have the same thing to say."""
    kept = []
    for note_id in dict.fromkeys(note.id for note in notes):
        same = list(dict.fromkeys(note for note in notes if note.id == note_id))
        if len(same) > _NOTES_OF_A_KIND and not note_id.startswith("marker"):
            same = [Note(note_id, f"{same[0].message.rstrip('.')}. Likewise for {len(same) - 1} more file(s).")]
        kept += same
    return kept
