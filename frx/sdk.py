"""Mark steps, phases and loaders yourself. Without `init` or `frx collect`, all of it does nothing."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from frx.collect.bundle import Bundle
    from frx.collect.health import HealthSampler
    from frx.recorder.recorder import Recorder

PathLike = str | os.PathLike[str]
_own: tuple[int, Bundle, HealthSampler, dict[str, PathLike | None]] | None = None  # a run that `init` began


def _recorder() -> Recorder | None:
    """That of `frx collect`, or else the one that `init` started."""
    found: Recorder | None = getattr(
        sys.modules.get("_frx_recorder") or sys.modules.get("frx.recorder"), "active", None
    )
    return found if found and found.thread is not None else None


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
    global _own
    if "_frx_recorder" not in sys.modules:
        from frx import recorder
        from frx.collect.bundle import Bundle, new_folder
        from frx.collect.health import HealthSampler
        from frx.collect.settings import MODES, detail_from
        from frx.errors import FrxError

        if mode not in MODES:
            raise FrxError(f'the mode must be one of {", ".join(MODES)}, not "{mode}"')
        shutdown()
        detail = detail_from(
            {}, mode=mode, sample_interval_ms=sample_interval_ms, backend="cupti" if enable_cupti else None
        )
        rank = f"-rank{os.environ['RANK']}" if os.environ.get("RANK", "").isdecimal() else ""
        name = (run_id or job_name).replace("/", "-")
        bundle = Bundle(
            new_folder(Path(output_dir), name + rank, may_number=True), detail, name=name, is_one_rank=bool(rank)
        )
        sampler = HealthSampler(bundle, os.environ)
        sampler.start(os.getpid())
        copies = {
            "events": raw_trace_path or output_path or (raw_output_dir and Path(raw_output_dir, "trace.jsonl")),
            "summary": derived_summary_path or (derived_output_dir and Path(derived_output_dir, "summary.json")),
        }
        _own = (os.getpid(), bundle, sampler, {key: path and Path(path).resolve() for key, path in copies.items()})
        atexit.register(shutdown)
        recorder.start(bundle.recorder_settings())
    events = Path((sys.modules.get("_frx_recorder") or sys.modules["frx.recorder"]).active.settings["events"])
    run = events.parents[1]
    return {"job_name": job_name, "run_id": run.name, "run_dir": str(run), "raw_trace_path": str(events)}


def flush() -> None:
    """Write the steps that are waiting for the GPU's figures, or for their group to fill."""
    if recorder := _recorder():
        recorder.flush()


def shutdown() -> None:
    """End the run that `init` began, and write its summary. It also happens at exit."""
    global _own
    if not _own or _own[0] != os.getpid():
        flush()
        return
    from frx.api import analyze
    from frx.atomic import copy_atomically
    from frx.collect.bundle import now
    from frx.errors import FrxError
    from frx.render.templates import render

    (_, bundle, sampler, copies), _own = _own, None
    if recorder := _recorder():
        recorder.finish()
        recorder.thread = None
    sampler.stop()
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")  # an exception is ending the script
    bundle.update(status="failed" if has_failed else "completed", exit_code=1 if has_failed else None, ended_at=now())
    with contextlib.suppress(FrxError, OSError):
        bundle.write_summary(render("evidence.json", report=analyze(bundle.summary.parents[1])))
    for key, target in copies.items():
        with contextlib.suppress(OSError):
            if target:
                Path(target).parent.mkdir(parents=True, exist_ok=True)
                copy_atomically(getattr(bundle, key), Path(target))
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
    recorder, context, trains = _recorder(), {"step": step, "step_kind": step_kind}, step_kind == "train"
    if recorder and not recorder.compiling():
        recorder.adopt_thread()
        recorder.tell("marking", trains)
        if recorder.is_timing() and recorder.begin():
            recorder.saw_batch(batch, recorder.clock.tally.samples is None)
    yield context
    if recorder and not recorder.compiling() and recorder.is_timing():
        if "loss" in context:
            recorder.saw_loss(context["loss"])
        recorder.tell("marked", trains)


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
    def __init__(self, loader: Any, name: str) -> None:
        self._frx = (loader, name)

    def __len__(self) -> int:
        return len(self._frx[0])

    def __bool__(self) -> bool:
        return bool(self._frx[0])

    def __getattr__(self, name: str) -> Any:
        if name == "_frx":  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self._frx[0], name)

    def __iter__(self) -> Iterator[Any]:
        return _Batches(iter(self._frx[0]), id(self), self._frx[1])


class _Batches(Iterator[Any]):
    def __init__(self, batches: Iterator[Any], loader: int, name: str) -> None:
        self._batches, self._loader, self._name = batches, loader, name

    def __next__(self) -> Any:
        recorder = _recorder()
        return (
            recorder.fetch(self._loader, self, lambda _: next(self._batches), self._name)
            if recorder
            else next(self._batches)
        )
