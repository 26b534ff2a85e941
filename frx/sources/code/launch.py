"""A launch's shape and scalars: from flags, launch.yaml, a profile or the source, and else assumed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from frx.errors import FrxError
from frx.sources.code.ptx.machine import Shape

ASSUMED = "assumed"
_MOST_THREADS, _MOST_BLOCKS = 1024, (2**31 - 1, 65535, 65535)
_EXTENT = 4096
# A size of 4096 would leave no thread in bounds, or make a window as large as the image.
_SMALL_BY_NAME = (
    (re.compile(r"(?i)(^|_)(offset|off|start|begin|base|first|lo|pad|padding|shift)($|_)"), 0),
    (re.compile(r"(?i)^inc[a-z]?$|dilation"), 1),
    (re.compile(r"(?i)radius|halo|^r$|^k_?size$|(kernel|filter|mask|window)_?(size|width|height|dim|[wh])$"), 3),
)


@dataclass(frozen=True)
class LaunchSpec:
    """What one origin says of a launch."""

    origin: str
    grid: Shape | None = None
    block: Shape | None = None
    shared_bytes: int | None = None
    scalars: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ResolvedLaunch:
    grid: Shape
    block: Shape
    shared_bytes: int | None
    scalars: Mapping[str, float]
    origins: Mapping[str, str]  # of "grid", "block" and each scalar

    def describe(self) -> str:
        """Say each value with its origin, and then what was assumed."""
        parts = [f"{text} ({origin})" for text, origin in self._values() if origin != ASSUMED]
        if assumed := self.assumed():
            parts.append(f"assuming {assumed}")
        return ", ".join(parts)

    def assumed(self) -> str:
        return ", ".join(text for text, origin in self._values() if origin == ASSUMED)

    def _values(self) -> Iterator[tuple[str, str]]:
        yield f"block {show_shape(self.block)}", self.origins["block"]
        yield f"grid {show_shape(self.grid)}", self.origins["grid"]
        for name, value in self.scalars.items():
            yield f"{name} = {value:.12g}", self.origins[name]


def show_shape(shape: Shape) -> str:
    return ",".join(map(str, shape)).removesuffix(",1").removesuffix(",1")


def parse_shape(given: str | int | Sequence[int], what: str) -> Shape:
    words = (
        re.split(r"\s*[,x]\s*", given.strip("() "))
        if isinstance(given, str)
        else [given]
        if isinstance(given, int)
        else given
    )
    sizes = [int(word) if re.fullmatch(r"[0-9]{1,10}", str(word)) else 0 for word in words]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise FrxError(f'the {what} must be one to three whole numbers above 0, as in 32,8, not "{given}"')
    x, y, z, *_ = [*sizes, 1, 1]
    if what == "block" and (x * y * z > _MOST_THREADS or z > 64):
        raise FrxError(
            f"a block of {show_shape((x, y, z))} cannot be launched: it may have 1024 threads, and 64 along z"
        )
    if what == "grid" and any(size > most for size, most in zip((x, y, z), _MOST_BLOCKS, strict=True)):
        raise FrxError(
            f"a grid of {show_shape((x, y, z))} cannot be launched: y and z may be 65535 at most, and x 2^31 - 1"
        )
    return x, y, z


def resolve_launch(
    specs: Sequence[LaunchSpec], integers: Sequence[str], used: set[str], tiles: Sequence[int]
) -> ResolvedLaunch:
    """The first of `specs` that says a thing wins. `used` are the special registers that the kernel reads."""
    origins = dict.fromkeys(["grid", "block", *integers], ASSUMED)
    grid: Shape | None = None
    block: Shape | None = None
    shared: int | None = None
    scalars: dict[str, float] = {}
    for spec in reversed(specs):
        fitting = spec.block if spec.block and math.prod(spec.block) <= _MOST_THREADS else None
        grid, block = spec.grid or grid, fitting or block
        shared = shared if spec.shared_bytes is None else spec.shared_bytes
        given = {name: value for name, value in spec.scalars.items() if name in integers}
        scalars |= given
        origins |= dict.fromkeys([*given, *["grid"] * bool(spec.grid), *["block"] * bool(fitting)], spec.origin)
    block = block or _assumed_block(used, tiles)
    axes = [at for at, axis in enumerate("xyz") if f"%ctaid.{axis}" in used]
    sizes = [int(value) for value in scalars.values() if value >= 32]
    # Three or four sizes multiply into an index, which must fit 32 bits.
    usual = _EXTENT if len(axes) < 3 and len(integers) < 4 else 256 if len(integers) < 4 else 128
    if grid:
        extent = min(max(grid[at] * block[at] for at in axes or [0]), 2**31 - 1)
    else:
        extent = (max if len(axes) < 2 else min)(sizes, default=usual)
        x, y, z = (min(-(-extent // block[at]), _MOST_BLOCKS[at]) if at in axes else 1 for at in range(3))
        grid = (x, y, z)
    if len(integers) - len(scalars) > 1 or not axes:  # several sizes multiply, and one block says nothing of its loop
        extent = min(extent, usual) if axes else usual
    for name in integers:
        scalars.setdefault(name, next((value for pattern, value in _SMALL_BY_NAME if pattern.search(name)), extent))
    return ResolvedLaunch(grid, block, shared, {name: scalars[name] for name in integers}, origins)


def _assumed_block(used: set[str], tiles: Sequence[int]) -> Shape:
    if "%tid.z" in used:
        return 32, 4, 2
    if "%tid.y" not in used:
        return 256, 1, 1
    # A shared tile of 16 rows of floats or doubles, padded or with a halo, is one for 16 by 16 threads.
    sixteen = {16 * 16 * 4, 16 * 17 * 4, 18 * 18 * 4, 16 * 16 * 8, 16 * 17 * 8}
    return (16, 16, 1) if sixteen.intersection(tiles) else (32, 8, 1)
