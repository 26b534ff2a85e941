"""Makes CPU torch look as if float64 tensors were on a GPU, whose one stream runs what `work` queues."""

import time
from types import SimpleNamespace

import torch

_busy_until = 0.0


def work(seconds):
    global _busy_until
    _busy_until = max(_busy_until, time.perf_counter()) + seconds


def drain():
    time.sleep(max(_busy_until - time.perf_counter(), 0))


def forbidden(*_):
    raise SystemExit("the recorder waited for the GPU")


class Event:
    synchronize = forbidden

    def __init__(self, enable_timing):
        self.time = None

    def record(self, stream):
        self.time = max(_busy_until, time.perf_counter())

    def query(self):
        return time.perf_counter() >= self.time

    def elapsed_time(self, end):
        assert self.query() and end.query()
        return (end.time - self.time) * 1e3


torch.Tensor.is_cuda = property(lambda tensor: tensor.dtype == torch.float64)
vars(torch.cuda).update(
    Event=Event,
    synchronize=forbidden,
    current_stream=lambda device: None,
    is_current_stream_capturing=lambda: False,
    max_memory_allocated=lambda device: 1 << 30,
    max_memory_reserved=lambda device: 2 << 30,
    get_device_properties=lambda device: SimpleNamespace(name="NVIDIA L4", uuid="bbbb-1111", total_memory=8 << 30),
)
