"""Buffers on the GPU, and one way to launch a kernel on them, whether to check it or to time it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence

import numpy as np

from frx.bench.buffers import GUARD, Buffer, Bytes
from frx.bench.job import Launchable
from frx.bench.sampling import Timer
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
_FIRST_HOLD_CYCLES = 1 << 19
_LONGEST_HOLD_CYCLES = 1 << 23
_LEAST_FLUSH_BYTES = 1 << 20
_SHORTEST_S = 1e-9  # events can be too close to tell apart


class BenchFixture:
    """Starts every launch from the same inputs and a flushed L2."""

    def __init__(self, driver: Driver, buffers: Sequence[Buffer]) -> None:
        self.buffers = buffers
        self.inputs: dict[str, Bytes] = {}
        self.late_launches = 0
        self._driver = driver
        self._hold = driver.load(HOLD, "frx_hold")
        self._hold_cycles = _FIRST_HOLD_CYCLES
        self._flush_bytes = max(2 * driver.identity().l2_bytes, _LEAST_FLUSH_BYTES)
        self._flush = driver.allocate(self._flush_bytes)
        self._sizes = {buffer.name: buffer.size_bytes + 2 * GUARD for buffer in buffers}
        # Kernels never see the pristine copies, so none can change what the next is given.
        self._pristine = {name: driver.allocate(size) for name, size in self._sizes.items()}
        self._work = {name: driver.allocate(size) for name, size in self._sizes.items()}

    def seed(self, turn: int) -> None:
        """Give all later launches the inputs of this turn."""
        for buffer in self.buffers:
            data = buffer.contents(turn)
            self.inputs[buffer.name] = data
            self._driver.upload(self._pristine[buffer.name], data.ctypes.data, data.size)

    def timer(self, kernel: Launchable) -> Timer:
        function = self._driver.load(kernel.cubin, kernel.symbol, kernel.shared_bytes)
        arguments = [
            struct.pack("Q", self._work[one] + GUARD) if isinstance(one, str) else one for one in kernel.arguments
        ]

        def launch() -> None:
            self._driver.launch(function, kernel.grid, kernel.block, kernel.shared_bytes, arguments)

        return lambda: self._time(launch)

    def floor(self) -> float:
        """Return the time of a kernel that does nothing."""
        return self._time(lambda: self._spin(0))

    def results(self) -> dict[str, Bytes]:
        """Return the buffers as the last launch left them, guards included."""
        results = {name: np.empty(size, np.uint8) for name, size in self._sizes.items()}
        for name, data in results.items():
            self._driver.download(data.ctypes.data, self._work[name], data.size)
        return results

    def _spin(self, cycles: int) -> None:
        self._driver.launch(self._hold, _ONE, _ONE, 0, [struct.pack("Q", cycles)])

    def _time(self, launch: Callable[[], None]) -> float:
        driver = self._driver
        driver.release_persisting_lines()
        for name, size in self._sizes.items():
            driver.copy(self._work[name], self._pristine[name], size)
        driver.fill(self._flush, self._flush_bytes)
        self._spin(self._hold_cycles)
        driver.start_timer()
        launch()
        seconds, was_queued = driver.stop_timer()
        if not was_queued:
            self.late_launches += 1
            self._hold_cycles = min(2 * self._hold_cycles, _LONGEST_HOLD_CYCLES)
        return max(seconds, _SHORTEST_S)
