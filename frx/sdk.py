"""Mark steps, phases and loaders yourself. Without `init` or `frx collect`, all of it does nothing."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from frx.collect.bundle import Bundle
    from frx.collect.health import HealthSampler
    from frx.collect.settings import Detail
    from frx.recorder.recorder import Recorder

PathLike = str | os.PathLike[str]


class _OwnRun(NamedTuple):
    """A run that `init` began."""

    pid: int  # a forked child leaves the run to its parent
    bundle: Bundle
    sampler: HealthSampler
    events_copy: Path | None
    summary_copy: Path | None


_own_run: _OwnRun | None = None


def _recorder() -> Recorder | None:
    """Return the recorder of `frx collect`, or else the one that `init` started, if it is recording."""
    package = sys.modules.get("_frx_recorder") or sys.modules.get("frx.recorder")
    recorder: Recorder | None = getattr(package, "active", None)
    return recorder if recorder and recorder.thread is not None else None


def init(
    *,
    job_name: str = "frx-run",
    output_dir: PathLike = "traces",
    run_id: str | None = None,
    raw_output_dir: PathLike | None = None,
    derived_output_dir: PathLike | None = None,
    raw_trace_path: PathLike | None = None,
    derived_summary_path: PathLike | None = None,
    output_path: PathLike | None = None,
    sample_interval_ms: int | None = None,
    stream_trace: bool | None = None,
    enable_cupti: bool | None = None,
    cupti_debug_mode: bool | None = None,
    mode: str = "dev",
) -> dict[str, Any]:
    """Record this process into a new run under `output_dir`, or join the run of `frx collect`.

    The other paths get copies of the events and the summary at `shutdown`. Events are always streamed.
    """
    if "_frx_recorder" not in sys.modules:
        _begin_run(
            Path(output_dir),
            (run_id or job_name).replace("/", "-"),
            _detail(mode, sample_interval_ms, enable_cupti),
            events_copy=_copy_path(raw_trace_path or output_path, raw_output_dir, "trace.jsonl"),
            summary_copy=_copy_path(derived_summary_path, derived_output_dir, "summary.json"),
        )
    package = sys.modules.get("_frx_recorder") or sys.modules["frx.recorder"]
    events = Path(package.active.settings["events"])
    run = events.parents[1]
    return {"job_name": job_name, "run_id": run.name, "run_dir": str(run), "raw_trace_path": str(events)}


def _detail(mode: str, sample_interval_ms: int | None, enable_cupti: bool | None) -> Detail:
    from frx.collect.settings import MODES, detail_from
    from frx.errors import FrxError

    if mode not in MODES:
        raise FrxError(f'the mode must be one of {", ".join(MODES)}, not "{mode}"')
    return detail_from({}, mode=mode, sample_interval_ms=sample_interval_ms, backend="cupti" if enable_cupti else None)


def _copy_path(file: PathLike | None, folder: PathLike | None, name: str) -> Path | None:
    """Return where a copy goes: to `file`, or else to `name` in `folder`, or nowhere."""
    if file:
        return Path(file).resolve()
    return Path(folder, name).resolve() if folder else None


def _begin_run(parent: Path, name: str, detail: Detail, events_copy: Path | None, summary_copy: Path | None) -> None:
    global _own_run
    from frx import recorder
    from frx.collect.bundle import Bundle, new_folder
    from frx.collect.health import HealthSampler

    shutdown()
    rank = os.environ.get("RANK", "")
    is_one_rank = rank.isdecimal()
    folder = new_folder(parent, f"{name}-rank{rank}" if is_one_rank else name, may_number=True)
    bundle = Bundle(folder, detail, name=name, is_one_rank=is_one_rank)
    sampler = HealthSampler(bundle, os.environ)
    sampler.start(os.getpid())
    _own_run = _OwnRun(os.getpid(), bundle, sampler, events_copy, summary_copy)
    atexit.register(shutdown)
    recorder.start(bundle.recorder_settings())


def flush() -> None:
    """Write the steps that are waiting for the GPU's figures, or for their group to fill."""
    if recorder := _recorder():
        recorder.flush()


def shutdown() -> None:
    """End the run that `init` began, and write its summary. It also happens at exit."""
    global _own_run
    run = _own_run
    if not run or run.pid != os.getpid():
        flush()
        return
    from frx.api import analyze
    from frx.atomic import copy_atomically
    from frx.collect.bundle import now
    from frx.errors import FrxError
    from frx.render.templates import render

    _own_run = None
    if recorder := _recorder():
        recorder.finish()
        recorder.thread = None
    run.sampler.stop()
    bundle = run.bundle
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")  # an exception is ending the script
    bundle.update(status="failed" if has_failed else "completed", exit_code=1 if has_failed else None, ended_at=now())
    with contextlib.suppress(FrxError, OSError):
        bundle.write_summary(render("evidence.json", report=analyze(bundle.summary.parents[1])))
    for source, target in ((bundle.events, run.events_copy), (bundle.summary, run.summary_copy)):
        if target:
            with contextlib.suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                copy_atomically(source, target)
    bundle.update()


@contextlib.contextmanager
def step_context(
    step: int | None = None,
    batch: Any = None,
    *,
    step_kind: str = "train",
    mode: str | None = None,
    model: Any = None,
    model_name: str | None = None,
    precision_mode: str | None = None,
    is_training: bool | None = None,
) -> Iterator[dict[str, Any]]:
    """One step. It is timed from the end of the last, so the wait for its batch is part of it.

    A `loss` that is put into the dict is recorded. Steps of another kind than `train` count only if there is no such.
    """
    recorder = _recorder()
    context = {"step": step, "step_kind": step_kind}
    is_training_step = step_kind == "train"
    if recorder and not recorder.compiling():
        recorder.adopt_thread()
        recorder.tell("marking", is_training_step)
        if recorder.is_timing() and recorder.begin():
            recorder.saw_batch(batch, recorder.clock.tally.samples is None)
    yield context
    if recorder and not recorder.compiling() and recorder.is_timing():
        if "loss" in context:
            recorder.saw_loss(context["loss"])
        recorder.tell("marked", is_training_step)


@contextlib.contextmanager
def phase(name: str, *, step: int | None = None, parent_span_id: Any = None, device: Any = None) -> Iterator[None]:
    """A named part of a step, on the host's clock. `input` and `checkpoint` are judged as those waits."""
    recorder = _recorder()
    name = {"dataloader": "input", "data": "input"}.get(name, str(name))
    is_wait = name in ("input", "checkpoint")
    entered = recorder and not recorder.compiling() and recorder.enter(name, "frx.phase" if is_wait else "")
    try:
        yield
    finally:
        if recorder and entered:
            recorder.leave()


time_region = phase


def instrument_dataloader(loader: Iterable[Any], *, loader_name: str | None = None) -> Any:
    """Count the wait for each item of any iterable as a wait for data. Its length and attributes stay."""
    return _Loader(loader, loader_name or "the loader")


class _Loader:
    """Stands for the user's loader. Its own attributes have names that hide none of the loader's."""

    def __init__(self, loader: Any, name: str) -> None:
        self._frx_loader = loader
        self._frx_name = name

    def __len__(self) -> int:
        return len(self._frx_loader)

    def __bool__(self) -> bool:
        return bool(self._frx_loader)

    def __getattr__(self, name: str) -> Any:
        if name == "_frx_loader":  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self._frx_loader, name)

    def __iter__(self) -> Iterator[Any]:
        return _Batches(iter(self._frx_loader), id(self), self._frx_name)


class _Batches(Iterator[Any]):
    def __init__(self, batches: Iterator[Any], loader: int, name: str) -> None:
        self._batches = batches
        self._loader = loader
        self._name = name

    def __next__(self) -> Any:
        if recorder := _recorder():
            return recorder.fetch(self._loader, self, lambda _: next(self._batches), self._name)
        return next(self._batches)
