"""The few calls of the CUDA driver that timing a kernel needs, through cuda-python."""

from __future__ import annotations

import contextlib
import ctypes
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from frx.device.versions import bindings_version, install_advice, mismatch, remedy_for_mismatch
from frx.errors import FrxError


class NoGpuError(FrxError):
    pass


class DriverError(FrxError):
    pass


@dataclass(frozen=True)
class Identity:
    """What the driver says of a GPU."""

    name: str
    uuid: str
    cc: str
    sms: int
    l2_bytes: int
    memory_clock: float  # in Hz
    bus_bits: int


class Driver:
    """The first visible GPU. All work goes to one stream."""

    def __init__(self) -> None:
        if problem := mismatch("cuda-bindings", bindings_version()):  # they would ask for calls that it lacks
            raise NoGpuError(f"{problem}. {remedy_for_mismatch()}")
        try:
            from cuda.bindings import driver

            self._api = driver
            self._call("cuInit", 0)
            self._device = self._call("cuDeviceGet", 0)
            self._call("cuCtxSetCurrent", self._call("cuDevicePrimaryCtxRetain", self._device))
        except ImportError:
            raise NoGpuError(f"cuda-python is not installed. {install_advice()}") from None
        except RuntimeError:
            raise NoGpuError("there is no NVIDIA driver on this machine (libcuda was not found)") from None
        except DriverError as error:
            raise NoGpuError(f"no GPU can be used: {error}") from None
        self._stream = self._call("cuStreamCreate", 0)  # a blocking one, so that plain copies are ordered with it
        self._start = self._call("cuEventCreate", 0)
        self._stop = self._call("cuEventCreate", 0)

    def _call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._api, name)(*arguments)
        if status:
            raise DriverError(f"{getattr(status, 'name', status)} from {name}")
        return results[0] if results else None

    def _attribute(self, name: str) -> Any:
        kind = getattr(self._api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return self._call("cuDeviceGetAttribute", kind, self._device)

    def identity(self) -> Identity:
        padded_name = self._call("cuDeviceGetName", 256, self._device)
        uuid_bytes = bytes(self._call("cuDeviceGetUuid", self._device).bytes)
        return Identity(
            name=padded_name.partition(b"\0")[0].decode(errors="replace"),
            uuid=f"GPU-{uuid.UUID(bytes=uuid_bytes)}",
            cc=f"{self._attribute('COMPUTE_CAPABILITY_MAJOR')}.{self._attribute('COMPUTE_CAPABILITY_MINOR')}",
            sms=self._attribute("MULTIPROCESSOR_COUNT"),
            l2_bytes=self._attribute("L2_CACHE_SIZE"),
            memory_clock=self._attribute("MEMORY_CLOCK_RATE") * 1e3,
            bus_bits=self._attribute("GLOBAL_MEMORY_BUS_WIDTH"),
        )

    def load(self, image: bytes, symbol: str, shared_bytes: int = 0) -> Any:
        """Load a cubin or PTX, and return its kernel `symbol`, allowed so much dynamic shared memory."""
        module = self._call("cuModuleLoadData", image + b"\0")
        function = self._call("cuModuleGetFunction", module, symbol.encode())
        if shared_bytes:
            most = self._api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._call("cuFuncSetAttribute", function, most, shared_bytes)
        return function

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def upload(self, target: int, host: int, size: int) -> None:
        self._call("cuMemcpyHtoD", target, host, size)

    def download(self, host: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoH", host, source, size)

    def copy(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoDAsync", target, source, size, self._stream)

    def fill(self, target: int, size: int) -> None:
        self._call("cuMemsetD8Async", target, 0, size, self._stream)

    def release_persisting_lines(self) -> None:
        with contextlib.suppress(DriverError):  # GPUs before Ampere have none
            self._call("cuCtxResetPersistingL2Cache")

    def launch(
        self, function: Any, grid: Sequence[int], block: Sequence[int], shared_bytes: int, arguments: Sequence[bytes]
    ) -> None:
        values = [ctypes.create_string_buffer(value, max(len(value), 8)) for value in arguments]
        table = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        pointer = ctypes.addressof(table) if values else 0
        self._call("cuLaunchKernel", function, *grid, *block, shared_bytes, self._stream, pointer, 0)

    def start_timer(self) -> None:
        self._call("cuEventRecord", self._start, self._stream)

    def stop_timer(self) -> tuple[float, bool]:
        """Return the seconds since `start_timer`, and whether all was queued before the GPU got to that start."""
        self._call("cuEventRecord", self._stop, self._stream)
        was_queued = self._api.cuEventQuery(self._start)[0] == self._api.CUresult.CUDA_ERROR_NOT_READY
        self._call("cuCtxSynchronize")
        return self._call("cuEventElapsedTime", self._start, self._stop) / 1e3, was_queued
