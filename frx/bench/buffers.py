"""A kernel's buffers on the host: seeded inputs, sentinel-filled outputs, and whether two results agree."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
GUARD = 4096  # bytes on each side of a buffer, which must stay as they are
_GUARD_BYTE = 0xC3
_NAN_BYTE = 0xFF  # in every float type, a NaN that arithmetic does not make
_INTEGER_BYTES = (0xA5, 0x5A)  # a true result can equal one, so the checks take turns


@dataclass(frozen=True)
class Buffer:
    name: str
    dtype: str
    size: int
    is_output: bool
    rtol: float
    atol: float | None  # None: rtol times the mean size of the baseline's values
    init: str | None = None
    low: float | None = None
    high: float | None = None
    seed: int = 0
    scratch: bool = False

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def stored(self) -> np.dtype[Any]:
        return np.dtype("uint16" if self.dtype == "bfloat16" else self.dtype)

    @property
    def size_bytes(self) -> int:
        return self.size * self.stored.itemsize

    @property
    def bounds(self) -> tuple[float, float]:
        """Of uniform values."""
        return self.low or 0, (1 if self.is_float else 100) if self.high is None else self.high

    def contents(self, turn: int) -> Bytes:
        """With its guards. Each `turn` has other values."""
        data = np.full(self.size_bytes + 2 * GUARD, _GUARD_BYTE, np.uint8)
        if self.init:
            data[GUARD:-GUARD] = encoded(self._initial(turn), self.dtype).view(np.uint8)
        else:
            data[GUARD:-GUARD] = _NAN_BYTE if self.is_float else _INTEGER_BYTES[turn % 2]
        return data

    def _initial(self, turn: int) -> NDArray[Any]:
        random = np.random.default_rng([self.seed, turn, zlib.crc32(self.name.encode())])
        kind = np.float64 if self.dtype == "float64" else np.float32
        if self.init in ("zeros", "ones"):
            return np.full(self.size, self.init == "ones", self.stored)
        if self.init == "arange":
            return np.arange(self.size)
        if self.init == "normal":
            return random.standard_normal(self.size, kind)
        low, high = self.bounds
        if self.is_float:
            return np.asarray(low + (high - low) * random.random(self.size, kind))
        return random.integers(int(low), int(high), self.size, self.stored)

    def values(self, data: Bytes) -> NDArray[Any]:
        stored = data[GUARD:-GUARD].view(self.stored)
        return (stored.astype(np.uint32) << 16).view(np.float32) if self.dtype == "bfloat16" else stored

    def changed(self, before: Bytes, after: Bytes) -> NDArray[np.bool_]:
        bits = f"u{self.stored.itemsize}"
        return np.asarray(before[GUARD:-GUARD].view(bits) != after[GUARD:-GUARD].view(bits))

    def damage(self, before: Bytes, after: Bytes) -> str | None:
        """What a kernel wrote that it should not have."""
        for side, part in (("before the start", slice(GUARD)), ("past the end", slice(-GUARD, None))):
            if not np.array_equal(before[part], after[part]):
                return f"it writes {side} of {self.name}"
        if not self.is_output and not self.scratch and not np.array_equal(before, after):
            return f"it changes its input {self.name} (if it may, give that buffer scratch: true)"
        return None

    def difference(self, before: Bytes, expected: Bytes, actual: Bytes) -> str | None:
        if np.array_equal(expected, actual):
            return None
        wanted, got = self.values(expected), self.values(actual)
        unwritten = self.changed(before, expected) & ~self.changed(before, actual)
        with np.errstate(all="ignore"):
            if self.is_float:
                kind = np.promote_types(wanted.dtype, np.float32)
                finite = np.abs(wanted[np.isfinite(wanted)])
                usual = float(finite.mean(dtype=np.float64)) if finite.size else 0.0
                atol = self.rtol * usual if self.atol is None else self.atol
                wrong = ~np.isclose(got.astype(kind), wanted.astype(kind), self.rtol, atol, equal_nan=True)
                wrong |= unwritten & (self.init is None)
            else:  # unsigned, the distance cannot overflow
                distance = (np.maximum(wanted, got) - np.minimum(wanted, got)).view(f"u{self.stored.itemsize}")
                wrong = distance > (self.atol or 0)
        if not wrong.any():
            return None
        first, count, left = int(wrong.argmax()), int(wrong.sum()), int((wrong & unwritten).sum())
        found = "was never written" if unwritten[first] else f"is {got[first]:.9g}"
        summary = f"{count:,} of {self.size:,} values of {self.name} differ" + f", {left:,} of them unwritten" * bool(
            left
        )
        due = f"has {wanted[first]:.9g}" if self.init or self.changed(before, expected)[first] else "writes nothing"
        return f"{summary}: {self.name}[{first}] {found}, where the baseline {due}"


def encoded(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    if dtype != "bfloat16":
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)  # to the nearest, ties to even
