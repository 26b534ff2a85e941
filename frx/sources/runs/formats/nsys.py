"""Nsight Systems: its SQLite export, and its report through `nsys export`. Environment tables are never read."""

from __future__ import annotations

import contextlib
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from frx.device.tools import find_nsys, run_tool
from frx.errors import FrxError
from frx.sources.runs.formats import events as ev
from frx.sources.runs.kinds import SQLITE_MAGIC
from frx.sources.stream import Stream

_DIRECTIONS = {1: "HtoD", 2: "DtoH", 8: "DtoD", 9: "HtoH", 10: "PtoP", 11: "HtoD", 12: "DtoH", 13: "DtoD"}
_MEMORIES = {0: "Pageable", 1: "Pinned", 2: "Device", 4: "Managed"}
_OPERATOR_SUFFIX = re.compile(r", (seq|op_id|sizes) = .*")  # as torch.autograd.profiler.emit_nvtx writes them
_BATCH = 20_000


def read_nsys(stream: Stream, name: str, path: Path | None) -> ev.Trace:
    """`path` is the file itself, where the stream is a plain file."""
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        is_database = stream.head.data.startswith(SQLITE_MAGIC)
        if not path or stream.compressed or not (is_database or path.suffix in (".nsys-rep", ".qdrep")):
            path = Path(folder) / ("copy.sqlite" if is_database else "copy.nsys-rep")
            with path.open("wb") as copy:
                copy.writelines(stream.chunks())
        path = path if is_database else export_sqlite(path, stream.name, Path(folder) / "export.sqlite")
        try:
            with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                return _Export(database, ev.Trace(name)).read(stream.name)
        except (sqlite3.Error, TypeError, OverflowError) as error:
            raise FrxError(f"{stream.name} is a damaged or truncated Nsight Systems export: {error}") from None


def export_sqlite(report: Path, name: str, output: Path) -> Path:
    if not (nsys := find_nsys()):
        raise FrxError(
            f"{name} is an Nsight Systems report, and nsys was not found. Put it on PATH or in $FRX_NSYS, or run this "
            "where it is: nsys export --type sqlite REPORT"
        )
    done, log = run_tool(
        [nsys, "export", "--type", "sqlite", "--force-overwrite", "true", "--output", output, report.absolute()]
    )
    if not done or not output.exists():
        raise FrxError(f"nsys could not export {name}: {' '.join(log.split())[-300:]}")
    return output


class _Export:
    def __init__(self, database: sqlite3.Connection, trace: ev.Trace) -> None:
        self._database, self._trace = database, trace

    def read(self, name: str) -> ev.Trace:
        if not self._columns("StringIds"):
            raise FrxError(f"{name} is an SQLite database, but no export of Nsight Systems")
        trace, count = self._trace, 0
        for rows in (self._gpu(), self._calls(), self._ranges()):
            while batch := [row for _, row in zip(range(_BATCH), rows, strict=False)]:
                trace.add([row for row in batch if row[4] <= row[5]])
                count += len(batch)
        if not count:
            raise FrxError(f"{name} holds no CUDA or NVTX events; record with nsys profile --trace cuda,nvtx")
        for index, cuda_index, model, major, minor, sms, memory in self._select(
            "TARGET_INFO_GPU", "id", "cuDevice", "name", "computeMajor", "computeMinor", "smCount", "totalMemory"
        ):
            trace.devices[index if cuda_index is None else cuda_index] = ev.Device(
                model, f"{major}.{minor}" if major else None, sms, memory
            )
        return trace

    def _columns(self, table: str) -> set[str]:
        return {row[1] for row in self._database.execute(f"PRAGMA table_info({table})")}

    def _select(self, table: str, *columns: str) -> Iterator[Any]:
        """Empty tables are not created, and older ones lack columns. `@name` looks a string up."""
        present = self._columns(table)
        parts = (
            "NULL"
            if column.lstrip("@") not in present
            else f"(SELECT value FROM StringIds s WHERE s.id = t.{column[1:]})"
            if column[0] == "@"
            else f't."{column}"'
            for column in columns
        )
        return self._database.execute(f"SELECT {', '.join(parts)} FROM {table} t") if present else iter(())

    def _gpu(self) -> Iterator[ev.Row]:
        common = ("start", "end", "deviceId", "streamId", "globalPid", "correlationId")
        tables = {
            ev.KERNEL: ("KERNEL", "@demangledName", "gridX", "gridY", "gridZ"),
            ev.COPY: ("MEMCPY", "copyKind", "srcKind", "dstKind"),
            ev.MEMSET: ("MEMSET",),
            ev.GRAPH: ("GRAPH_TRACE",),
        }
        for kind, (table, *columns) in tables.items():
            for start, end, device, stream, process, correlation, *own in self._select(
                f"CUPTI_ACTIVITY_KIND_{table}", *common, *columns
            ):
                name, blocks = "Memset (Device)" if kind == ev.MEMSET else "CUDA graph", 0
                if kind == ev.KERNEL:
                    name, blocks = str(own[0]), min((own[1] or 0) * (own[2] or 0) * (own[3] or 0), 2**31 - 1)
                elif kind == ev.COPY:
                    ends = " -> ".join(_MEMORIES.get(memory, "Unknown") for memory in own[1:])
                    name = f"Memcpy {_DIRECTIONS.get(own[0], 'Unknown')} ({ends})"
                lane = self._trace.lanes["stream", device or 0, stream, process]
                yield kind, self._trace.names[name], device or 0, lane, start, end, _link(process, correlation), blocks

    def _host(self, kind: int, name: str, start: int, end: int, thread: int | None, link: int = ev.NO_LINK) -> ev.Row:
        trace, process = self._trace, _process(thread)
        return (
            kind,
            trace.names[name],
            trace.processes[process],
            trace.lanes[process, (thread or 0) & 0xFFFFFF],
            start,
            end,
            link,
            0,
        )

    def _calls(self) -> Iterator[ev.Row]:
        for start, end, thread, correlation, name in self._select(
            "CUPTI_ACTIVITY_KIND_RUNTIME", "start", "end", "globalTid", "correlationId", "@nameId"
        ):
            yield self._host(ev.API, re.sub(r"_v\d+$", "", str(name)), start, end, thread, _link(thread, correlation))

    def _ranges(self) -> Iterator[ev.Row]:
        for start, end, thread, text, registered in self._select(
            "NVTX_EVENTS", "start", "end", "globalTid", "text", "@textId"
        ):
            if end is not None and (text or registered):
                name, is_operator = _OPERATOR_SUFFIX.subn("", str(text or registered))
                yield self._host(ev.OPERATOR if is_operator else ev.ANNOTATION, name, start, end, thread)


def _process(global_id: int | None) -> int:
    return (global_id or 0) >> 24 & 0xFFFFFF


def _link(global_id: int | None, correlation: int | None) -> int:
    return _process(global_id) << 32 | correlation if correlation else ev.NO_LINK
