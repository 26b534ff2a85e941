"""Match a kernel's parameters with the scalars and buffers of launch.yaml."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping, Sequence

import numpy as np

from frx.bench.buffers import Buffer, encoded
from frx.errors import FrxError, did_you_mean
from frx.kernel_names import demangled
from frx.sources.code.ptx.parse import Function, Parameter
from frx.sources.code.source.kernels import Argument

_FLOATS = {
    "float32": r"\bfloat[234]?\b",
    "float64": r"\bdouble[234]?\b",
    "float16": r"\b(__)?half2?\b",
    "bfloat16": r"\b(__)?nv_bfloat162?\b",
}
_INTEGER = re.compile(r"\b(u?int[234]?|unsigned|long|short|size_t|u?int(16|32|64)_t)\b")


def pack_arguments(
    function: Function, declared: Sequence[Argument], scalars: Mapping[str, float], buffers: Sequence[Buffer]
) -> tuple[bytes | str, ...]:
    """Raises with the parameter's name. Types come from the compiled signature where there is one, as for templates."""
    count = len(function.parameters)
    declared = declared if len(declared) == count else [Argument("", None)] * count
    types = _signature(demangled(function.name))
    types = types if len(types) == count else [one.declaration.removesuffix(one.name) for one in declared]
    by_name, packed = {buffer.name: buffer for buffer in buffers}, list[bytes | str]()
    for at, (parameter, argument, kind) in enumerate(zip(function.parameters, declared, types, strict=True)):
        name = argument.name or f"param_{at}"
        is_pointer = "*" in kind or argument.is_pointer
        if name in by_name and parameter.size == 8 and (is_pointer or argument.is_pointer is None):
            _check_elements(by_name[name], kind)
            packed.append(name)
        elif is_pointer and scalars.get(name) != 0:
            hint = did_you_mean(name, by_name.keys() - {one.name for one in declared})
            raise FrxError(f'the pointer "{name}" is not under buffers{hint}')
        elif name not in scalars:
            hint = did_you_mean(name, scalars.keys() - {one.name for one in declared})
            raise FrxError(f'the parameter "{name}" is not under scalars{hint}')
        else:
            packed.append(bytes(8) if is_pointer else _scalar(name, scalars[name], parameter, kind))
    return tuple(packed)


def _signature(name: str) -> list[str]:
    for _ in range(name.count("<")):
        name = re.sub(r"<[^<>]*>", "", name)
    found = re.search(r"\(([^()]+)\)$", name)
    return found[1].split(",") if found else []


def _float_type(kind: str) -> str | None:
    return next((dtype for dtype, pattern in _FLOATS.items() if re.search(pattern, kind)), None)


def _check_elements(buffer: Buffer, kind: str) -> None:
    wanted = _float_type(kind)
    if buffer.is_output and re.search(r"\bconst\b.*\*", kind):
        raise FrxError(f'the output "{buffer.name}" is a pointer to const')
    if (wanted and wanted != buffer.dtype) or (buffer.is_float and not wanted and _INTEGER.search(kind)):
        raise FrxError(f'the buffer "{buffer.name}" is {buffer.dtype}, but the kernel takes {kind.strip()}')


def _scalar(name: str, value: float, parameter: Parameter, kind: str) -> bytes:
    dtype = _float_type(kind) or (f"float{8 * parameter.size}" if parameter.kind.startswith("f") else None)
    if dtype and len(data := encoded(np.array([value], float), dtype).tobytes()) == parameter.size:
        return data
    if dtype or parameter.is_struct:
        raise FrxError(f'the parameter "{name}" is a struct, which launch.yaml cannot fill; bench a whole program')
    bits = 8 * parameter.size
    is_signed = bool(_INTEGER.search(kind)) and not re.search(r"unsigned|uint|size_t", kind)
    if value != int(value) or not -(1 << bits - 1) <= value < 1 << bits - is_signed:
        raise FrxError(f'the parameter "{name}" is an integer of {bits} bits, and cannot be {value}')
    return struct.pack("Q", int(value) % (1 << bits))[: parameter.size]
