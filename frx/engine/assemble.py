"""Lay a profile's launches out as a fact table: grouped by GPU and kernel."""

from __future__ import annotations

import re

import numpy as np

from frx.engine.facts import Facts
from frx.engine.gpu import Gpu, Seen, resolve_gpu
from frx.readers.profile import Profile
from frx.rulebook.setup import Setup
from frx.table.table import Column, FactTable

_SEEN = ("name", "cc", "cc_major", "cc_minor", "sms", "clock", "memory_clock", "bus_bits")
_CAPABILITY = re.compile(r"([0-9]{1,2})(?:[.,]([0-9])0*)?")  # a spreadsheet turns 8.0 into 8, or 8.6 into 8,6


def assemble(profile: Profile, setup: Setup, otherwise: Seen | None = None) -> Facts:
    """`otherwise` is what other inputs say of the GPU, which counts if there is no profile."""
    table = FactTable(
        columns=dict(profile.columns), layers={"ncu"} if profile.launches else set(), reasons=dict(profile.reasons)
    )
    gpus, device_of = _devices(profile, setup)
    gpus = gpus or [resolve_gpu(otherwise or Seen(), setup)]
    kernels: dict[tuple[int, str], int] = {}
    kernel_of = [
        kernels.setdefault((device, launch.kernel), len(kernels))
        for device, launch in zip(device_of, profile.launches, strict=True)
    ]
    table.add_scope("device", [gpu.name or f"GPU {at}" for at, gpu in enumerate(gpus)], [0] * len(gpus))
    table.add_scope("kernel", [name for _, name in kernels], [device for device, _ in kernels])
    table.add_scope("launch", [f"{launch.kernel} #{at}" for at, launch in enumerate(profile.launches)], kernel_of)
    lines = [(listing.launch, item.address) for listing in profile.listings for item in listing.instructions]
    table.add_scope("line", [f"#{launch} {address}" for launch, address in lines], [launch for launch, _ in lines])
    names = np.array([name for _, name in kernels], dtype=object)
    table.columns["kernel.name"] = Column("kernel", names, "text", "ncu", ("Kernel Name",))
    return Facts(table, setup.book, gpus)


def _devices(profile: Profile, setup: Setup) -> tuple[list[Gpu], list[int]]:
    """The distinct GPUs, and each launch's. A launch that says less is on the first GPU that it fits."""
    size = len(profile.launches)
    columns = [profile.columns.get(f"device.{name}") for name in _SEEN]
    cells = [[v if v == v else None for v in column.values.tolist()] if column else [None] * size for column in columns]
    rows = list(zip(*cells, strict=True))
    seen = {row: _seen(*row) for row in dict.fromkeys(rows)}
    distinct: list[Seen] = []
    device: dict[Seen, int] = {}
    for one in sorted(seen.values(), key=lambda s: (s.name is None, s.cc is None, s.sms is None)):
        fits = (at for at, other in enumerate(distinct) if _fits(one, other))
        device[one] = next(fits, len(distinct))
        if device[one] == len(distinct):
            distinct.append(one)
    return [resolve_gpu(one, setup) for one in distinct], [device[seen[row]] for row in rows]


def _seen(name: str | None, cc: str | None, major: float | None, minor: float | None, *rest: float | None) -> Seen:
    if found := _CAPABILITY.fullmatch(cc or ""):
        return Seen(name, f"{int(found[1])}.{found[2] or 0}", *rest)
    return Seen(
        name, f"{major:.0f}.{minor:.0f}" if major and minor is not None and max(major, minor) < 100 else None, *rest
    )


def _fits(one: Seen, other: Seen) -> bool:
    return one.name in (None, other.name) and one.cc in (None, other.cc) and one.sms in (None, other.sms)
