"""Run a workload with the recorder in it, and fill a bundle."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx import recorder
from frx.collect import scratch
from frx.collect.bundle import Bundle, now
from frx.collect.health import HealthSampler
from frx.collect.output import Log
from frx.collect.secrets import hide_in_command, secret_pattern
from frx.collect.settings import Detail
from frx.collect.supervise import Ending, NotStartedError, supervise
from frx.errors import FrxError
from frx.recorder.markers import Marker

if TYPE_CHECKING:
    from frx.readers.traces.recorded import Recorded


@dataclass(frozen=True)
class Trial:
    """A run that stops itself, prints nothing and leaves the user's files alone."""

    steps: int
    timeout_s: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # more for the recorder
    environment: Mapping[str, str] = field(default_factory=dict)
    home: Path | None = None  # where all the trials are, if not just above this one


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    detail: Detail
    markers: Sequence[Marker] = ()
    artifacts: Sequence[Path] | None = ()  # folders with the script's own traces; None imports none at all
    trial: Trial | None = None


@dataclass(frozen=True)
class Collected:
    bundle: Bundle
    ending: Ending
    recorded: Recorded

    def last_words(self) -> str:
        with contextlib.suppress(OSError), self.bundle.log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 4000, 0))
            return next(reversed([*filter(str.strip, file.read().decode(errors="replace").splitlines())]), "").strip()[
                :300
            ]
        return ""


def record(request: Request, folder: Path) -> Collected:
    """`folder` is new and empty, and is removed again if the workload cannot start."""
    command, trial = request.command, request.trial
    markers = [{"id": marker["id"], "name": marker["name"]} for marker in request.markers]
    old_artifacts = {name: was for one in request.artifacts or () for name, was in scratch.snapshot(one).items()}
    untouched = scratch.snapshot(Path.cwd(), [trial.home or folder.parent]) if trial else {}
    with (
        tempfile.TemporaryDirectory(prefix="frx-", ignore_cleanup_errors=True) as temporary,
        contextlib.ExitStack() as stack,
    ):
        try:
            bundle = Bundle(folder, request.detail, name=folder.name, command=hide_in_command(command), markers=markers)
            environment = _environment(request, bundle, Path(temporary))
            if trial:
                environment["TMPDIR"] = stack.enter_context(scratch.short_name(environment["TMPDIR"]))
            log = Log(bundle.log, int(request.detail.max_log_mb * (1 << 20)), secret_pattern(command, os.environ))
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        sampler = HealthSampler(bundle, environment)
        try:
            limit = trial.timeout_s if trial else None
            ending = supervise(command, environment, log, Path(temporary), sampler.start, bool(trial), limit)
        except NotStartedError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            sampler.stop()
    from frx.readers.traces.recorded import read_recorded_file  # only now, or the workload would wait for numpy

    recorded = read_recorded_file(bundle.events)
    if request.artifacts is not None and not trial:
        made = [
            name
            for one in request.artifacts
            for name, now_ in scratch.snapshot(one).items()
            if old_artifacts.get(name) != now_
        ]
        _import_traces(bundle, [*recorded.exported, *made])
    if log.failed:
        bundle.note("log_incomplete", "Part of the workload's output could not be written to the log.")
    if changed := scratch.changed_since(untouched):
        names = ", ".join(os.path.relpath(name) for name in changed[:5])
        bundle.note("files_changed", f"{len(changed)} file(s) changed during the trial, past the redirection: {names}.")
    bundle.update(
        status=_status(ending, recorded),
        exit_code=ending.status,
        signal=ending.interrupted_by or ending.died_of,
        ended_at=now(),
        sources={file: digest(Path(file)) for file in recorded.files()},
    )
    return Collected(bundle, ending, recorded)


def digest(path: Path) -> str | None:
    with contextlib.suppress(OSError):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return None


def _status(ending: Ending, recorded: Recorded) -> str:
    if ending.interrupted_by or ending.timed_out:
        return "interrupted" if ending.interrupted_by else "timed_out"
    return "stopped" if recorded.stopped else "failed" if ending.status else "completed"


def _environment(request: Request, bundle: Bundle, temporary: Path) -> dict[str, str]:
    settings, environment = bundle.recorder_settings() | {"markers": list(request.markers)}, dict(os.environ)
    if trial := request.trial:
        settings |= {"stop_after": trial.steps, **trial.settings}
        environment |= scratch.scratch_environment(temporary, bundle.folder) | dict(trial.environment)
    (temporary / "recorder.json").write_text(json.dumps(settings), "utf-8")
    boot = Path(recorder.__file__).parent / "boot"
    return environment | {
        "FRX_RECORDER": str(temporary / "recorder.json"),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(boot), environment.get("PYTHONPATH")))),
    }


def _import_traces(bundle: Bundle, names: Sequence[str]) -> None:
    """The script's own take the place of frx's window."""
    from frx.readers import sniff
    from frx.readers.parts import Part

    ours, traces = list(bundle.profiler.iterdir()), []
    for path in dict.fromkeys(Path(name).resolve() for name in names):
        if path.is_file() and not path.is_relative_to(bundle.folder.resolve()):
            with contextlib.suppress(FrxError), Part(path).open() as stream:
                traces += [path] * (sniff.kind_of(stream, path) in (sniff.TRACE, sniff.NSYS))
    try:
        for at, path in enumerate(traces):
            target = bundle.profiler / path.name
            shutil.copyfile(path, target.with_name(f"{at}-{path.name}") if target.exists() else target)
    except OSError as error:
        bundle.note("import_failed", f"The script's traces could not all be copied: {error.strerror}.")
        return
    for path in ours if traces else ():
        path.unlink()
