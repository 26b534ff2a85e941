"""Stands in for cupti.cupti, with the names of cupti-python 13. A script reports its kernels through `launch`."""

import threading
import time
from types import SimpleNamespace

ActivityKind = SimpleNamespace(MEMCPY=1, MEMSET=2, DRIVER=4, RUNTIME=5, CONCURRENT_KERNEL=10)
CallbackDomain = SimpleNamespace(DRIVER_API=1, RUNTIME_API=2)
get_timestamp = time.monotonic_ns
_enabled = set()
_records = []
_callbacks = []
activity_enable = _enabled.add
activity_disable = _enabled.remove


def activity_register_callbacks(requested, completed):
    assert requested()[0] > 0
    _callbacks.append(completed)


def activity_flush_all(flag):
    _callbacks[0](_records)


def get_callback_name(domain, cbid):
    return {(2, 211): "cudaLaunchKernel_v7000", (2, 20): "cudaMalloc_v3020"}[domain, cbid]


def allocate(seconds):
    start = get_timestamp()
    time.sleep(seconds)
    if _enabled:
        where = {"thread_id": threading.get_ident() & 0xFFFFFFFF, "correlation_id": len(_records) + 1}
        _records.append(SimpleNamespace(kind=ActivityKind.RUNTIME, cbid=20, start=start, end=get_timestamp(), **where))


def launch(seconds, name="_Z4gemmPf"):
    start = get_timestamp()
    time.sleep(seconds)
    if _enabled:
        shared = {"start": start, "correlation_id": len(_records) + 1}
        grid = {"grid_x": 999, "grid_y": 1, "grid_z": 1, "device_id": 0, "stream_id": 7}
        thread = threading.get_ident() & 0xFFFFFFFF
        _records.append(
            SimpleNamespace(kind=ActivityKind.RUNTIME, cbid=211, thread_id=thread, end=start + 5000, **shared)
        )
        _records.append(
            SimpleNamespace(kind=ActivityKind.CONCURRENT_KERNEL, name=name, end=get_timestamp(), **grid, **shared)
        )
