"""The GPU that code is compiled for and timed on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from frx.bench.child import LocalGpu
from frx.rulebook.gpu import Gpu, default_gpu
from frx.rulebook.setup import Setup
from frx.sources.code.options import StaticOptions
from frx.sources.code.target import DEFAULT_TARGET


@dataclass(frozen=True)
class GpuTarget:
    """The GPU that is at hand, or else the one that the options name."""

    setup: Setup
    device: LocalGpu | None
    why_no_device: str | None = None

    @cached_property
    def gpu(self) -> Gpu:
        return self.device.gpu(self.setup) if self.device else default_gpu(self.setup)

    @property
    def cc(self) -> str:
        return self.device.identity.cc if self.device else self.gpu.cc or DEFAULT_TARGET

    def fitted(self, options: StaticOptions) -> StaticOptions:
        """Return the options with this target's suffix, and held to compilers that its driver accepts."""
        return options.for_target(self.setup.model.suffix if self.setup.model else "", bool(self.device))
