"""Note a step's batch shapes and loss, and find the GPU that the job computes on."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import tensors
from .events import EventLog
from .journal import Journal
from .stream_timer import StreamTimer
from .tally import Tally


class Observer:
    def __init__(self, journal: Journal, log: EventLog, is_off_limits: Callable[[], bool]) -> None:
        self._journal = journal
        self._log = log
        self._is_off_limits = is_off_limits
        self.may_use_cuda = True  # false in the forked child of a process that uses it

    def note_batch(self, tally: Tally, batch: Any, counts_samples: bool, seeks_gpu: bool = True) -> None:
        found = tensors.find_in(batch) if tensors.are_real() else []
        if not found:
            return
        with tensors.unobserved():
            shapes = tally.shapes = tensors.shapes_of(found)
            if seeks_gpu:
                self._follow_device(found[0])
        if counts_samples and shapes and shapes[0]:
            tally.samples = (tally.samples or 0) + shapes[0][0]

    def note_loss(self, tally: Tally, loss: Any) -> None:
        if isinstance(loss, (int, float)):
            tally.loss = float(loss)
        elif tensors.are_real() and type(loss) is sys.modules["torch"].Tensor:
            with tensors.unobserved():
                if loss.is_cuda or not loss.is_cpu:
                    self._follow_device(loss)
                    if self._journal.timer and loss.numel() == 1:
                        self._journal.timer.read_loss(tally, loss)
                elif loss.numel() == 1:
                    tally.loss = tensors.as_float(loss.item())

    def find_gpu(self, value: Any) -> None:
        if tensors.are_real():
            with tensors.unobserved():
                for tensor in tensors.find_in(value):
                    self._follow_device(tensor)

    def _follow_device(self, tensor: Any) -> None:
        """Take a tensor's GPU for the one to record events on. Any other GPU would get a context."""
        if self._journal.timer or not tensors.is_plain(tensor):
            return
        if tensor.is_cuda:
            self.use_gpu(tensor.device)
        elif not tensor.is_cpu and (tensor.is_mps or tensor.is_xpu):
            self._log.warn("other_device", "The job runs on a device that is not CUDA's, so only the host is timed.")

    def use_gpu(self, device: Any) -> None:
        torch = sys.modules["torch"]
        is_forked = not self.may_use_cuda or torch.cuda._is_in_bad_fork()
        if not is_forked and not torch.cuda.is_current_stream_capturing():
            self._journal.timer = StreamTimer(torch, device, self._is_off_limits)
            self._log.write("device", **self._journal.timer.identity())
