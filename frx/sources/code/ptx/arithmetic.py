"""PTX's integer and predicate instructions, on all lanes at once. Values are int64, extended by their sign."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from frx.sources.code.ptx.parse import Instruction, bits_of
from frx.table.table import Array

_COMPARE = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_COMPARE |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_PLAIN: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "neg": np.negative,
    "abs": np.abs,
    "cnot": lambda a: a == 0,
}
_NARROW = {8: np.int8, 16: np.int16, 32: np.int32}


def wrap(values: Array, bits: int) -> Array:
    """As a register of that width holds them."""
    if bits in _NARROW:
        values = values.astype(_NARROW[bits])
    return (values & 1 if bits == 1 else values).astype(np.int64, copy=False)


def read_as(values: Array, kind: str) -> Array:
    bits = bits_of(kind)
    if kind[0] == "s":
        return values if bits >= 32 else wrap(values, bits)
    return values & ((1 << bits) - 1) if bits < 64 else values.view(np.uint64)


def compute(instruction: Instruction, values: list[Array]) -> Array | None:
    """The result, or None for an instruction that is not modelled."""
    op, kind, bits = instruction.op, instruction.kind, bits_of(instruction.kind)
    if bits > 64 or "sat" in instruction.modifiers or any(one[0] in "ft" or "f16" in one for one in instruction.types):
        return None
    if op == "setp":
        return _compare(instruction, values)
    if op == "cvt":
        source = read_as(values[0], kind).astype(np.int64)
        narrowed = read_as(wrap(source, bits_of(instruction.types[0])), instruction.types[0])
        return wrap(narrowed, max(bits_of(instruction.types[0]), 16))
    if op in ("mul", "mad", "mul24", "mad24"):
        product = _multiply(instruction, *(read_as(value, kind) for value in values[:2]))
        return wrap(
            product + values[2] if len(values) > 2 else product, 2 * bits if "wide" in instruction.modifiers else bits
        )
    if op in _PLAIN:
        return wrap(_PLAIN[op](*values), bits)
    result = _other(instruction, [read_as(value, kind) for value in values], values, bits)
    return None if result is None else wrap(result, bits)


def _compare(instruction: Instruction, values: list[Array]) -> Array | None:
    if instruction.modifiers[0] not in _COMPARE:
        return None
    truth = _COMPARE[instruction.modifiers[0]](*(read_as(value, instruction.kind) for value in values[:2]))
    return wrap(_PLAIN[instruction.modifiers[1]](truth, values[2]) if len(values) > 2 else truth, 1)


def _multiply(instruction: Instruction, a: Array, b: Array) -> Array:
    bits = bits_of(instruction.kind)
    if "hi" not in instruction.modifiers:
        return np.asarray(a * b).astype(np.int64)
    if bits < 64:
        return np.asarray(a * b >> bits)
    return np.asarray((a.astype(object) * b.astype(object) >> 64) % (1 << 64)).astype(np.uint64).astype(np.int64)


def _other(instruction: Instruction, typed: list[Array], raw: list[Array], bits: int) -> Any:
    match instruction.op, typed:
        case "mov", _:
            return raw[0]
        case "not", _:
            return ~raw[0]
        case "min", [a, b]:
            return np.minimum(a, b)
        case "max", [a, b]:
            return np.maximum(a, b)
        case "div" | "rem", [a, b]:
            b = np.where(b == 0, 1, b).astype(b.dtype)  # in a lane that is switched off, or the kernel is wrong anyway
            remainder = np.fmod(a, b)
            return remainder if instruction.op == "rem" else (a - remainder) // b
        case "shl", _:
            return raw[0] << np.minimum(raw[1] & 0xFFFFFFFF, 64)
        case "shr", [a, _]:
            return a >> np.minimum(raw[1] & 0xFFFFFFFF, 64).astype(a.dtype)
        case "bfe", _:
            length = raw[2] & 0xFF
            field = (raw[0] >> (raw[1] & 0xFF)) & ((1 << length) - 1)
            return field - (field >> np.maximum(length - 1, 0) << length) if instruction.kind[0] == "s" else field
        case "bfi", _:
            mask = ((1 << (raw[3] & 0xFF)) - 1) << (raw[2] & 0xFF)
            return (raw[1] & ~mask) | ((raw[0] << (raw[2] & 0xFF)) & mask)
        case "shf", [low, high, shift]:
            shift = shift & 31 if "wrap" in instruction.modifiers else np.minimum(shift, 32)
            return ((high << 32) | low) >> (32 - shift if "l" in instruction.modifiers else shift)
        case "lop3", [a, b, c, table]:
            terms = (
                (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
                for row in range(8)
                if table[0] >> row & 1
            )
            return sum(terms, np.zeros(1, np.int64))
        case "popc" | "clz" | "brev", [a]:
            digits = ((a[:, None] >> np.arange(bits, dtype=a.dtype)) & 1).astype(np.int64)
            if instruction.op == "brev":
                return (digits << np.arange(bits)[::-1]).sum(axis=1)
            return (
                digits.sum(axis=1) if instruction.op == "popc" else bits - (digits * np.arange(1, bits + 1)).max(axis=1)
            )
    return None


def shuffle_sources(mode: str, lane: Array, amount: Array, control: Array) -> Array:
    """For shfl, the lane that each lane reads."""
    segment, amount = (control >> 8) & 31, amount & 31
    bound = (lane & segment) | (control & 31 & ~segment)
    source = {"up": lane - amount, "down": lane + amount, "bfly": lane ^ amount}.get(
        mode, (lane & segment) | (amount & ~segment)
    )
    return np.where(source >= bound if mode == "up" else source <= bound, source, lane)
