"""One trial of a training script, and what it measured."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from frx.collect.health import host_cpus
from frx.collect.record import Collected, Request, Trial, record
from frx.collect.settings import Detail
from frx.collect.trials import require_steps
from frx.errors import FrxError
from frx.recorder.loader_overrides import LOADER_SETTINGS
from frx.recorder.overrides import ALLOCATOR
from frx.rulebook.candidates import NAMES, Setting
from frx.sources.runs.formats.step_log import StepLog
from frx.tune.ledger import Ledger

Settings = Mapping[str, Setting]
FEWEST_STEPS = 3
_MAIN_LOADER_SHARE = 0.2
_OUT_OF_MEMORY = re.compile(r"(?i)out of memory|MemoryError|can't allocate memory|insufficient shared memory")
_PATIENCE, _GRACE_S, _COMPILE_S = 5, 60, 1200


@dataclass(frozen=True)
class Window:
    warm_up: int
    steps: int

    @property
    def total(self) -> int:
        return self.warm_up + self.steps


@dataclass(frozen=True)
class Measured:
    rejection: str | None = None
    samples_per_s: float | None = None
    steps_per_s: float | None = None
    steps: int = 0
    losses: list[float | None] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # what was in force, by the names that candidates use
    gpu_memory: int | None = None
    wall_s: float = 0.0
    run: str = ""
    warnings: list[str] = field(default_factory=list)

    @property
    def epoch_steps(self) -> int | None:
        return self.values.get("loader.epoch_steps")


@dataclass(frozen=True)
class Survey:
    """The script as it is."""

    measured: Measured
    findings: list[str]
    draws_random: bool = False
    loaders: list[tuple[str, int]] = field(default_factory=list)  # the lines that make those which feed the steps
    models: list[dict[str, Any]] = field(default_factory=list)
    script: str = ""
    files: list[str] = field(default_factory=list)
    callers: list[list[tuple[str, int]]] = field(default_factory=list)  # of each loader's line


class Runner:
    def __init__(
        self,
        command: Sequence[str],
        detail: Detail,
        ledger: Ledger,
        timeout_s: float | None,
        writable: Sequence[Path] = (),
    ) -> None:
        self._writable = writable
        self._command, self._detail, self._ledger, self._timeout_s = command, detail, ledger, timeout_s
        self._survey = Survey(Measured(), [])

    def survey(self, window: Window, diagnose: Callable[[Collected], list[str]]) -> Survey:
        """It also warms the file cache, which the first timed run would otherwise pay for."""

        def run(name: str) -> Survey:
            collected, wall_s = self._record("baseline", {}, window, self._detail)
            require_steps(collected)
            report, others = _report(collected), collected.recorded.others
            return Survey(
                _measured(collected, {}, replace(window, warm_up=0), wall_s),
                diagnose(collected),
                any(event.get("draws_random") for event in others),
                [(loader["place"][0], loader["place"][1]) for loader in _main_loaders(report)],
                report.get("models", []),
                report.get("script", ""),
                report.get("files", []),
                callers=[[(one[0], one[1]) for one in loader["callers"]] for loader in _main_loaders(report)],
            )

        self._survey = self._ledger.trial(["survey", window.total], Survey, run)
        self._ledger.require_unchanged(self._survey.files)
        if self._survey.measured.rejection:
            raise FrxError(f"the script cannot be tuned: {self._survey.measured.rejection}")
        return self._survey

    def run(self, settings: Settings, window: Window, repeat: str) -> Measured:
        def run(name: str) -> Measured:
            detail = replace(self._detail, profiler_steps=0, time_phases=False)
            collected, wall_s = self._record(f"trials/{name}", settings, window, detail)
            return _measured(collected, settings, window, wall_s)

        return self._ledger.trial([dict(settings), window.warm_up, window.steps, repeat], Measured, run)

    def _patience(self, settings: Settings) -> float | None:
        usual = self._survey.measured.wall_s
        return _PATIENCE * usual + (_COMPILE_S if "compile" in settings else _GRACE_S) if usual else None

    def _record(self, name: str, settings: Settings, window: Window, detail: Detail) -> tuple[Collected, float]:
        folder: Path = self._ledger.folder / name
        shutil.rmtree(folder, ignore_errors=True)  # of a trial that was interrupted
        folder.mkdir(parents=True)
        tune = {"apply": dict(settings), "loaders": self._survey.loaders, "align": self._survey.draws_random}
        recorder = {"tune": tune | {"edges": [window.warm_up, window.total]}, "single_steps": window.total}
        environment = {ALLOCATOR: allocator_value(str(settings["allocator"]))} if "allocator" in settings else {}
        timeout_s = self._timeout_s or self._patience(settings)
        trial = Trial(window.total, timeout_s, recorder, environment, self._ledger.folder, self._writable)
        start = time.monotonic()
        collected = record(Request(self._command, replace(detail, stack_samples=0), trial=trial), folder)
        if collected.ending.interrupted_by:
            raise KeyboardInterrupt
        return collected, time.monotonic() - start


def allocator_value(added: str) -> str:
    """Beside the options that the user already has."""
    kept = [part for part in os.environ.get(ALLOCATOR, "").split(",") if part.split(":")[0] not in added]
    return ",".join([*kept, added])


def usual_steps() -> int:
    """Workers deliver in bursts, so each needs several turns."""
    return 4 * min(max(host_cpus(), 8), 16)


def _report(collected: Collected) -> dict[str, Any]:
    return next((event for event in collected.recorded.others if "values" in event), {})


def _main_loaders(report: Mapping[str, Any]) -> list[dict[str, Any]]:
    loaders = sorted(report.get("loaders", ()), key=lambda loader: -loader["fetched"])
    return [loader for loader in loaders if loader["fetched"] > _MAIN_LOADER_SHARE * loaders[0]["fetched"]]


def _measured(collected: Collected, settings: Settings, window: Window, wall_s: float) -> Measured:
    logs, report = collected.recorded.logs, _report(collected)
    loaders = _main_loaders(report)
    values = dict.fromkeys(NAMES) | report.get("values", {}) | {"host.cpus": max(host_cpus() // max(len(logs), 1), 1)}
    if loaders:
        values |= {f"now.{name}": loaders[0][name] for name in LOADER_SETTINGS}
        values |= {
            "loader.iterable": any(one["iterable"] for one in loaders),
            "loader.batches": loaders[0].get("batches"),
        }
    first = min(logs, key=lambda log: log.rank or 0, default=StepLog())
    steps = min((len(log.steps) for log in logs), default=0)
    if batches := values["loader.batches"]:  # several make a step, where gradients accumulate
        values["loader.epoch_steps"] = -(-batches // max(round(loaders[0]["fetched"] / max(steps, 1)), 1))
    measured = Measured(
        _rejection(collected, settings, values, steps - window.warm_up),
        steps=steps,
        losses=[step.loss for step in first.steps],
        values=values,
        gpu_memory=max((log.memory["reserved"] for log in logs if "reserved" in log.memory), default=None),
        wall_s=wall_s,
        run=str(collected.bundle.folder),
        warnings=[note["message"] for note in collected.bundle.manifest["notes"] if note["id"] == "files_changed"],
    )
    if measured.rejection:
        return measured
    timed = [log.steps[window.warm_up : steps] for log in logs]
    seconds = max(sum(step.duration for step in own) for own in timed) / _sustained_share(report.get("backlogs", ()))
    samples = sum(step.samples or 0 for own in timed for step in own)
    return replace(measured, samples_per_s=samples / seconds or None, steps_per_s=len(timed[0]) / seconds)


def _sustained_share(backlogs: Sequence[Sequence[int]]) -> float:
    """Batches that were made during the warm-up, and not replaced, would flatter a short trial."""
    if len(backlogs) != 2:
        return 1.0
    growth, used = (after - before for before, after in zip(*backlogs, strict=True))
    return max(1 - max(growth - 1, 0) / max(used, 1), 0.1)


def _rejection(collected: Collected, settings: Settings, values: Mapping[str, Any], steps: int) -> str | None:
    status, words = collected.bundle.manifest["status"], collected.last_words()
    if status == "timed_out":
        return "it timed out (--time-budget-s)"
    if status == "failed" and (_OUT_OF_MEMORY.search(words) or collected.ending.died_of == "SIGKILL"):
        return (
            "it ran out of memory" if collected.ending.died_of != "SIGKILL" else "it was killed, as for lack of memory"
        )
    if status == "failed":
        return f"it crashed: {words or collected.ending.died_of or collected.ending.status}"
    if failure := next((note for note in collected.recorded.notes if note.id == "recorder_failed"), None):
        return failure.message
    if steps < FEWEST_STEPS:
        return f"it ended with only {max(steps, 0)} step(s) to measure"
    for name, value in settings.items():
        now = values[f"now.{name}"]
        if now != value and not (name == "allocator" and str(value) in (now or "")):
            return f"{name} did not take effect: it was {'not in use' if now is None else now}"
    return None
