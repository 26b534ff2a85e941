"""The test stand: buffers on the GPU, and one way to launch a kernel on them, whether to check it or to time it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence

import numpy as np

from frx.bench.buffers import GUARD, Buffer, Bytes
from frx.bench.job import Launchable
from frx.device.driver import Driver

# Spins for so many cycles, so that the GPU does not reach the start event while the host still queues the launch.
HOLD = b"""
.version 6.0
.target sm_70
.address_size 64
.visible .entry frx_hold(.param .u64 cycles)
{
    .reg .pred %waiting;
    .reg .u64 %until, %now;
    ld.param.u64 %until, [cycles];
    mov.u64 %now, %clock64;
    add.u64 %until, %until, %now;
SPIN:
    mov.u64 %now, %clock64;
    setp.lt.u64 %waiting, %now, %until;
    @%waiting bra SPIN;
    ret;
}
"""
_ONE = (1, 1, 1)
_FIRST_HOLD, _LONGEST_HOLD = 1 << 19, 1 << 23
_SHORTEST_S = 1e-9  # events can be too close to tell apart


class Stand:
    def __init__(self, driver: Driver, buffers: Sequence[Buffer]) -> None:
        self._driver, self.buffers = driver, buffers
        self._hold, self._cycles = driver.load(HOLD, "frx_hold"), _FIRST_HOLD
        self._flush_bytes = max(2 * driver.identity().l2_bytes, 1 << 20)
        self._flush = driver.allocate(self._flush_bytes)
        self._sizes = {buffer.name: buffer.size_bytes + 2 * GUARD for buffer in buffers}
        # Kernels never see the pristine copies, so none can change what the next is given.
        self._pristine, self._work = ({n: driver.allocate(size) for n, size in self._sizes.items()} for _ in range(2))
        self.inputs: dict[str, Bytes] = {}
        self.late_launches = 0

    def seed(self, turn: int) -> None:
        for buffer in self.buffers:
            data = self.inputs[buffer.name] = buffer.contents(turn)
            self._driver.upload(self._pristine[buffer.name], data.ctypes.data, data.size)

    def timer(self, kernel: Launchable) -> Callable[[], float]:
        function = self._driver.load(kernel.cubin, kernel.symbol, kernel.shared_bytes)
        arguments = [
            struct.pack("Q", self._work[one] + GUARD) if isinstance(one, str) else one for one in kernel.arguments
        ]
        return lambda: self._time(
            lambda: self._driver.launch(function, kernel.grid, kernel.block, kernel.shared_bytes, arguments)
        )

    def floor(self) -> float:
        """The time of a kernel that does nothing."""
        return self._time(lambda: self._spin(0))

    def _spin(self, cycles: int) -> None:
        self._driver.launch(self._hold, _ONE, _ONE, 0, [struct.pack("Q", cycles)])

    def _time(self, launch: Callable[[], None]) -> float:
        driver = self._driver
        driver.release_persisting_lines()
        for name, size in self._sizes.items():
            driver.copy(self._work[name], self._pristine[name], size)
        driver.fill(self._flush, self._flush_bytes)
        self._spin(self._cycles)
        driver.start_timer()
        launch()
        seconds, was_queued = driver.stop_timer()
        if not was_queued:
            self.late_launches += 1
            self._cycles = min(2 * self._cycles, _LONGEST_HOLD)
        return max(seconds, _SHORTEST_S)

    def results(self) -> dict[str, Bytes]:
        results = {name: np.empty(size, np.uint8) for name, size in self._sizes.items()}
        for name, data in results.items():
            self._driver.download(data.ctypes.data, self._work[name], data.size)
        return results
