"""GPU time from CUDA events, and losses from copies, both read only once the GPU has got to them.

Two events around a wait of the host are as far apart as the stream sat idle: under a busy GPU they touch.
"""

from __future__ import annotations

from collections import deque
from time import perf_counter
from typing import Any

from .tally import Tally

_POLL_FROM, _MOST_PENDING = 64, 4096


class StreamTimer:
    def __init__(self, torch: Any, device: Any) -> None:
        self._torch, self._cuda, self.device = torch, torch.cuda, device
        self._capturing = getattr(torch.cuda, "is_current_stream_capturing", bool)
        self._free: list[Any] = []
        self._pending: deque[tuple[Tally, str, Any, Any]] = deque()

    def mark(self) -> Any:
        """An event, or None while a graph is captured or the GPU is too far behind."""
        if self._capturing() or len(self._pending) >= _MOST_PENDING:
            return None
        event = self._free.pop() if self._free else self._cuda.Event(enable_timing=True)
        event.record(self._cuda.current_stream(self.device))
        return event

    def measure(self, tally: Tally, phase: str, start: Any) -> None:
        end = start and self.mark()
        if not end:
            tally.gpu_timed = False
            return
        tally.unresolved += 1
        self._pending.append((tally, phase, start, end))
        if len(self._pending) >= _POLL_FROM:
            self.poll()

    def read_loss(self, tally: Tally, loss: Any) -> None:
        if loss.device == self.device and not self._capturing():
            copy = self._torch.Tensor.__base__.to(loss.detach(), "cpu", non_blocking=True)  # past our own hook
            if end := self.mark():
                tally.unresolved += 1
                self._pending.append((tally, "", copy, end))

    def poll(self) -> None:
        pending = self._pending
        if self._capturing():
            return
        while pending and pending[0][3].query() and (not pending[0][1] or pending[0][2].query()):
            tally, phase, start, end = pending.popleft()
            tally = tally.owner or tally
            tally.unresolved -= 1
            self._free.append(end)
            if phase:
                tally.gpu[phase] = tally.gpu.get(phase, 0.0) + max(start.elapsed_time(end), 0.0) / 1e3
                self._free.append(start)
            else:
                tally.loss = float(start)

    def drain(self) -> float:
        """Wait for the GPU, and say how long that took. Only a tuning trial does, at the edges of what it times."""
        start = perf_counter()
        getattr(self._cuda.synchronize, "__wrapped__", self._cuda.synchronize)(self.device)  # past our own hook
        return perf_counter() - start

    def capability(self) -> float:
        major, minor = self._cuda.get_device_capability(self.device)
        return float(f"{major}.{minor}")

    def memory(self) -> dict[str, int]:
        return {
            "allocated": self._cuda.max_memory_allocated(self.device),
            "reserved": self._cuda.max_memory_reserved(self.device),
            "total": self._cuda.get_device_properties(self.device).total_memory,
        }

    def identity(self) -> dict[str, Any]:
        properties = self._cuda.get_device_properties(self.device)
        uuid = getattr(properties, "uuid", None)
        return {"name": properties.name, "uuid": uuid and "GPU-" + str(uuid).removeprefix("GPU-")}
