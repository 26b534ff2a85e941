"""Summarize trace files: here, on local processes, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from frx.errors import FrxError
from frx.sources.context import ReadOptions
from frx.sources.parts import Part
from frx.sources.runs.formats.events import Trace
from frx.sources.runs.kinds import FileKind, kind_of
from frx.sources.runs.model import Timeline
from frx.sources.runs.passes.summary import summarize
from frx.sources.runs.settings import Settings
from frx.sources.stream import Progress, Stream

_FILES_FOR_A_POOL = 16
_CONNECT_S = 20


def read_trace(stream: Stream, part: Part) -> Trace:
    if kind_of(stream.head) == FileKind.NSYS:
        from frx.sources.runs.formats.nsys import read_nsys

        return read_nsys(stream, part.name, part.plain_file)
    from frx.sources.runs.formats.kineto import read_kineto

    return read_kineto(stream, part.name)


def summarize_part(part: Part, settings: Settings, progress: Progress | None = None) -> list[Timeline] | str:
    """Return the file's timelines, or why it cannot be read."""
    try:
        with part.open(progress) as stream:
            trace = read_trace(stream, part)
    except FrxError as error:
        return str(error)
    if trace.rank is None and (named := re.search(r"(?i)rank[-_]?(\d{1,7})", part.name)):
        trace.rank = int(named[1])
    return summarize(trace, settings)


def summarize_parts(parts: Sequence[Part], settings: Settings, options: ReadOptions) -> Iterator[list[Timeline] | str]:
    """Yield each file's result. Those of pipes, which cannot go to another process, come first."""
    yield from (summarize_part(part, settings) for part in parts if part.pipe)
    files = [part for part in parts if not part.pipe]
    jobs = options.jobs or 1
    if options.jobs is None and len(files) >= _FILES_FOR_A_POOL:
        jobs = os.cpu_count() or 1
    if options.cluster:
        results = _on_cluster(files, settings, options.cluster)
    elif jobs > 1 and len(files) > 1:
        results = _on_processes(files, settings, min(jobs, len(files)))
    else:
        results = (summarize_part(part, settings, options.progress if len(files) == 1 else None) for part in files)
    for done, result in enumerate(results, 1):
        if options.progress and len(files) > 1:
            options.progress(f"{len(files)} traces", done, len(files))
        yield result


def _on_processes(parts: Sequence[Part], settings: Settings, jobs: int) -> Iterator[list[Timeline] | str]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs)
    try:
        yield from pool.map(
            partial(summarize_part, settings=settings), parts, chunksize=max(len(parts) // (16 * jobs), 1)
        )
    except BrokenExecutor:
        raise FrxError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(parts: Sequence[Part], settings: Settings, address: str) -> Iterator[list[Timeline] | str]:
    try:
        from distributed import Client
    except ImportError:
        raise FrxError(
            "--cluster needs Dask: install frx's cluster extra, or pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise FrxError(f"there is no Dask scheduler with workers at {address}: {error}") from None
    with contextlib.closing(client):
        shared = [replace(part, path=part.path.absolute()) for part in parts]
        for future in client.map(partial(summarize_part, settings=settings), shared, pure=False):
            try:
                yield future.result()
            except Exception as error:  # whatever a worker raised
                raise FrxError(
                    f"a Dask worker failed; each needs this frx, and the files at the same path: {error!r}"
                ) from None
