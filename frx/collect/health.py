"""Sample the job's own GPUs, and its CPU and memory, into the bundle."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from frx.atomic import write_atomically
from frx.collect.bundle import Bundle, now
from frx.collect.unrecorded import UnrecordedWatch
from frx.device.nvml import COLUMNS, Card, Nvml
from frx.recorder.events import HOST_COLUMNS

_DEVICE_SEARCH_BYTES = 4 << 20  # a process names its device before its first step


def host_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Table:
    """A CSV that grows row by row, and is rewritten whole or not at all."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._path = path
        with contextlib.suppress(OSError):
            path.write_text(",".join(header) + "\n", "utf-8")

    def add(self, row: Sequence[Any]) -> None:
        with contextlib.suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.write(",".join("" if cell is None else str(cell) for cell in row) + "\n")

    def keep(self, uuids: set[str] | None = None, every: int = 1) -> None:
        with contextlib.suppress(OSError, ValueError):
            header, *rows = self._path.read_text("utf-8").splitlines(keepends=True)
            times = set(list(dict.fromkeys(row.partition(",")[0] for row in rows))[::every])
            rows = [row for row in rows if row.partition(",")[0] in times]
            rows = [row for row in rows if uuids is None or uuids & {*row.split(",")[1:2]}]
            write_atomically(self._path, header + "".join(rows))


class HealthSampler:
    def __init__(self, bundle: Bundle, environment: Mapping[str, str], watch: UnrecordedWatch | None = None) -> None:
        self._watch = watch
        self._bundle, self._nvml = bundle, Nvml()
        self._visible, self._guessed = self._nvml.visible(environment)
        self._owned: dict[str, Card] = {}
        self._gpus = _Table(bundle.gpu_metrics, ("timestamp", *COLUMNS))
        self._host = _Table(bundle.host_metrics, ("timestamp", *HOST_COLUMNS))
        self._cpu_seconds: dict[int, float] = {}
        self._last = time.monotonic()
        self._read, self._has_steps, self._has_device = 0, False, False
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, pid: int) -> None:
        self._thread = threading.Thread(target=self._run, args=(pid,), daemon=True)
        self._thread.start()

    def _run(self, pid: int) -> None:
        detail, kept = self._bundle.detail, 0
        interval = detail.sample_interval_ms / 1000
        while True:
            self._sample(pid)
            if (kept := kept + 1) >= detail.max_samples:  # thinned evenly, so that means stay true
                kept, interval = kept // 2, interval * 2
                for table in (self._gpus, self._host):
                    table.keep(every=2)
            if self._stopping.wait(interval):
                return

    def _sample(self, pid: int) -> None:
        processes, stamp = [], now()
        with contextlib.suppress(psutil.Error):
            processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        self._read_devices()
        if self._watch and not self._has_steps:
            self._watch.look_at(processes)
        if self._nvml.cards:
            self._owned |= {card.uuid: card for card in self._nvml.used_by({one.pid for one in processes})}
        for card in self._owned.values() or self._visible:
            self._gpus.add([stamp, *self._nvml.sample(card)])
        if processes:
            self._host.add([stamp, *self._usage(processes)])

    def _usage(self, processes: Sequence[psutil.Process]) -> list[Any]:
        seconds, resident = {}, 0
        for process in processes:
            with contextlib.suppress(psutil.Error), process.oneshot():
                seconds[process.pid] = sum(process.cpu_times()[:2])
                resident += process.memory_info().rss
        spent = sum(max(total - self._cpu_seconds.get(pid, 0), 0) for pid, total in seconds.items())
        elapsed = time.monotonic() - self._last
        busy = round(spent / elapsed, 2) if self._cpu_seconds else None
        self._cpu_seconds, self._last = seconds, self._last + elapsed
        memory = psutil.virtual_memory()
        return [busy, host_cpus(), resident >> 20, (memory.total - memory.available) >> 20, memory.total >> 20]

    def _read_devices(self) -> None:
        """The recorder knows the UUID of the GPU that each process computes on."""
        with contextlib.suppress(OSError, ValueError), self._bundle.events.open("rb") as file:
            file.seek(self._read)
            while self._read < _DEVICE_SEARCH_BYTES and (line := file.readline()).endswith(b"\n"):
                self._read += len(line)
                self._has_steps |= line.startswith(b'{"event_type":"step"')
                if line.startswith(b'{"event_type":"device"'):
                    self._has_device, uuid = True, json.loads(line).get("uuid")
                    self._owned |= {card.uuid: card for card in self._nvml.cards if card.uuid == uuid}

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(10)
        self._read_devices()
        if self._owned or (self._has_steps and not self._has_device):  # the others are somebody else's
            self._gpus.keep(set(self._owned))
        elif self._guessed and self._visible:
            message = "Which GPUs the job used is a guess, so the samples may be of another's. "
            self._bundle.note("gpu_guessed", message + "Put their UUIDs in CUDA_VISIBLE_DEVICES to be sure.")
        self._nvml.close()
