"""Summarize trace files: here, on local processes, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from frx.errors import FrxError
from frx.readers import sniff
from frx.readers.parts import Part
from frx.readers.stream import Progress, Stream
from frx.readers.traces.events import Trace
from frx.timeline.host import Settings
from frx.timeline.model import Timeline
from frx.timeline.summary import summarize

_FILES_FOR_A_POOL = 16
_CONNECT_S = 20


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: all cores for many files, and this process for a few
    cluster: str | None = None


def read_trace(stream: Stream, part: Part) -> Trace:
    if sniff.kind_of(stream, part.path) == sniff.NSYS:
        from frx.readers.traces.nsys import read_nsys

        return read_nsys(stream, part.name, part.plain_file)
    from frx.readers.traces.kineto import read_kineto

    return read_kineto(stream, part.name)


def summarize_part(part: Part, settings: Settings, progress: Progress | None = None) -> list[Timeline] | str:
    """The file's timelines, or why it cannot be read."""
    try:
        with part.open(progress) as stream:
            trace = read_trace(stream, part)
    except FrxError as error:
        return str(error)
    if trace.rank is None and (named := re.search(r"(?i)rank[-_]?(\d{1,7})", part.name)):
        trace.rank = int(named[1])
    return summarize(trace, settings)


def summarize_parts(
    parts: Sequence[Part], settings: Settings, workers: Workers, progress: Progress | None
) -> Iterator[list[Timeline] | str]:
    """In the order of `parts`."""
    jobs = workers.jobs or ((os.cpu_count() or 1) if len(parts) >= _FILES_FOR_A_POOL else 1)
    if workers.cluster:
        results = _on_cluster(parts, settings, workers.cluster)
    elif jobs > 1 and len(parts) > 1:
        results = _on_processes(parts, settings, min(jobs, len(parts)))
    else:
        results = (summarize_part(part, settings, progress if len(parts) == 1 else None) for part in parts)
    for done, result in enumerate(results, 1):
        if progress and len(parts) > 1:
            progress(f"{len(parts)} traces", done, len(parts))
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
