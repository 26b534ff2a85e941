"""raw/trace.jsonl: one JSON object a line, appended by every process of the run."""

from __future__ import annotations

import contextlib
import json
import os
from os import open as open_descriptor  # the original, if writes are redirected
from typing import Any

FORMAT_VERSION = 1
# The columns of host_metrics.csv.
HOST_COLUMNS = ("job.cores_busy", "host.cores", "job.memory [MiB]", "host.used [MiB]", "host.total [MiB]")
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class EventLog:
    def __init__(self, path: str) -> None:
        self._path = path
        self._complained = False
        self._warned: set[str] = set()

    def write(self, kind: str, /, **fields: Any) -> None:
        self.write_all(kind, [fields])

    def write_all(self, kind: str, events: list[dict[str, Any]], **shared: Any) -> None:
        """Append events in one write, which keeps the lines of different processes apart.

        No descriptor stays open, since a workload may close and reuse it.
        """
        head = {"event_type": kind, "frx": FORMAT_VERSION, "pid": os.getpid(), **shared}
        lines = "".join(_encode({**head, **fields}) + "\n" for fields in events)
        try:
            descriptor = open_descriptor(self._path, _APPEND, 0o666)
            try:
                os.write(descriptor, lines.encode())
            finally:
                os.close(descriptor)
        except OSError as error:
            if not self._complained:
                self._complained = True
                with contextlib.suppress(OSError):
                    os.write(2, f"frx: cannot record to {self._path}: {error.strerror}. The job goes on.\n".encode())

    def warn(self, code: str, message: str) -> None:
        if code not in self._warned:
            self._warned.add(code)
            self.write("warning", code=code, message=message[:500])
