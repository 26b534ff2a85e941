"""Record kernels, copies and API calls through cupti-python, and write them as torch.profiler would."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from importlib import import_module, metadata
from typing import Any

from .journal import rank
from .patching import release_of

_BUFFER_BYTES = 8 << 20
_DIRECTIONS = {1: "HtoD", 2: "DtoH", 8: "DtoD", 10: "PtoP"}
_MEMORY = {1: "Pageable", 2: "Pinned", 3: "Device"}
_NAMES = {"input": "enumerate(DataLoader)", "compile": "entire_frame_compile"}  # as the rulebook knows them


def _import_cupti() -> Any:
    """Import cupti-python, unless it is newer than the CUPTI that torch has loaded, whose records it would misread."""
    bindings = _installed("cupti-python")
    library = _installed("nvidia-cuda-cupti") or _installed("nvidia-cuda-cupti-cu12")
    wanted = "cupti-python" if not library else f"'cupti-python=={library[0]}.{library[1]}.*'"
    if bindings and library and (bindings > library or bindings[0] != library[0]):
        versions = f"cupti-python {bindings[0]}.{bindings[1]} does not fit CUPTI {library[0]}.{library[1]}"
        raise ImportError(f"{versions}. Install {wanted} beside the workload's torch, or use --backend torch")
    try:
        return import_module("cupti.cupti")
    except ImportError as error:
        raise ImportError(f"{error}. Install {wanted} beside the workload's torch") from None


def _installed(distribution: str) -> tuple[int, ...] | None:
    try:
        return release_of(metadata.version(distribution))
    except metadata.PackageNotFoundError:
        return None


class CuptiProfiler:
    ANNOTATED = frozenset(("forward", "backward", "optimizer", "checkpoint", *_NAMES))

    def __init__(self, path: str) -> None:
        cupti = _import_cupti()
        self._cupti = cupti
        self._path = path
        kinds = cupti.ActivityKind
        self._kinds = (kinds.CONCURRENT_KERNEL, kinds.MEMCPY, kinds.MEMSET, kinds.RUNTIME, kinds.DRIVER)
        self._events: list[dict[str, Any]] = []
        self._origin = cupti.get_timestamp()
        self._edges: list[int] = []  # the times at which steps begin and end
        self._thread = threading.get_ident() & 0xFFFFFFFF  # as CUPTI numbers threads
        cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), self._take)
        for kind in self._kinds:
            cupti.activity_enable(kind)

    def _add(self, category: str, name: str, where: tuple[int, int], times: tuple[int, int], **args: Any) -> None:
        start, end = times
        if start and end >= start:  # a record that was flushed unfinished has no times
            pid, tid = where
            event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "args": args}
            self._events.append({**event, "ts": (start - self._origin) / 1e3, "dur": (end - start) / 1e3})

    def _take(self, records: Iterable[Any]) -> None:
        kinds = self._cupti.ActivityKind
        domains = self._cupti.CallbackDomain
        for record in records:
            if record.kind == kinds.RUNTIME:
                self._add_call(record, domains.RUNTIME_API)
            elif record.kind == kinds.DRIVER:
                self._add_call(record, domains.DRIVER_API)
            elif record.kind == kinds.CONCURRENT_KERNEL:
                self._add_gpu_work(record, "kernel", record.name, grid=[record.grid_x, record.grid_y, record.grid_z])
            elif record.kind == kinds.MEMCPY:
                sides = " -> ".join(_MEMORY.get(kind, "Other") for kind in (record.src_kind, record.dst_kind))
                self._add_gpu_work(record, "gpu_memcpy", f"Memcpy {_DIRECTIONS.get(record.copy_kind, '')} ({sides})")
            else:
                self._add_gpu_work(record, "gpu_memset", "Memset")

    def _add_call(self, record: Any, domain: int) -> None:
        name = re.sub(r"_v\d{4,}$", "", self._cupti.get_callback_name(domain, record.cbid))  # cudaMalloc_v3020
        where = (os.getpid(), record.thread_id)
        self._add("cuda_runtime", name, where, (record.start, record.end), correlation=record.correlation_id)

    def _add_gpu_work(self, record: Any, category: str, name: str, **args: Any) -> None:
        where = (record.device_id, record.stream_id)
        self._add(category, name, where, (record.start, record.end), **args, correlation=record.correlation_id)

    def step(self) -> None:
        self._edges.append(self._cupti.get_timestamp())

    def annotate(self, phase: str) -> Callable[[], Any]:
        now = self._cupti.get_timestamp
        where = (os.getpid(), self._thread)
        start = now()
        return lambda: self._add("user_annotation", _NAMES.get(phase, phase), where, (start, now()))

    def leave_to_parent(self) -> None:
        """Do nothing: a forked child makes no CUDA calls, so CUPTI records nothing there."""

    def stop(self, may_wait: bool, may_detach: bool) -> bool:
        """Write the trace. Return whether CUPTI stays attached: it does, since only a CUDA callback may detach it."""
        self.step()
        cuda = sys.modules["torch"].cuda
        devices = []
        if cuda.is_initialized():
            if may_wait:
                cuda.synchronize()  # once, as torch.profiler does, or the last step's kernels are lost
            found = cuda.get_device_properties(cuda.current_device())
            devices = [{"id": cuda.current_device(), "name": found.name, "numSms": found.multi_processor_count}]
        self._cupti.activity_flush_all(1)
        for kind in self._kinds:
            self._cupti.activity_disable(kind)
        for at, times in enumerate(zip(self._edges, self._edges[1:])):
            self._add("user_annotation", f"ProfilerStep#{at}", (os.getpid(), self._thread), times)
        if len(self._edges) > 1:
            head = {"deviceProperties": devices, "distributedInfo": {"rank": rank()}}
            with open(self._path, "w", encoding="utf-8") as file:
                json.dump({**head, "traceEvents": self._events}, file)
        return True
