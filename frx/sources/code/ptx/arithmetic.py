"""PTX's integer and predicate instructions, on all lanes at once. Values are int64, extended by their sign."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from frx.sources.code.ptx.program import Instruction, bits_of
from frx.table.table import Array

_COMPARE = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "lo": operator.lt,
    "ls": operator.le,
    "hi": operator.gt,
    "hs": operator.ge,
}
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
    """Return the values as a register of that width holds them."""
    if bits == 1:
        values = values & 1
    elif bits in _NARROW:
        values = values.astype(_NARROW[bits])
    return values.astype(np.int64, copy=False)


def _read_as(values: Array, kind: str) -> Array:
    bits = bits_of(kind)
    if kind.startswith("s"):
        return values if bits >= 32 else wrap(values, bits)
    return values & ((1 << bits) - 1) if bits < 64 else values.view(np.uint64)


def compute(instruction: Instruction, values: list[Array]) -> Array | None:
    """Return the result, or None for an instruction that is not modelled."""
    op = instruction.op
    bits = bits_of(instruction.kind)
    has_floats = any(kind.startswith(("f", "tf", "bf16")) for kind in instruction.types)
    if bits > 64 or has_floats or instruction.has_modifier("sat"):
        return None
    if op == "setp":
        return _compare(instruction, values)
    if op == "cvt":
        return _convert(values[0], instruction.kind, instruction.types[0])
    if op in ("mul", "mad", "mul24", "mad24"):
        return _multiply_add(instruction, values)
    if op in _PLAIN:
        return wrap(_PLAIN[op](*values), bits)
    result = _other(instruction, values)
    return None if result is None else wrap(result, bits)


def _compare(instruction: Instruction, values: list[Array]) -> Array | None:
    comparison = _COMPARE.get(instruction.modifiers[0])
    if not comparison:
        return None
    truth = comparison(*(_read_as(value, instruction.kind) for value in values[:2]))
    if len(values) > 2:  # as in setp.lt.and
        truth = _PLAIN[instruction.modifiers[1]](truth, values[2])
    return wrap(truth, 1)


def _convert(values: Array, source: str, destination: str) -> Array:
    bits = bits_of(destination)
    narrowed = wrap(_read_as(values, source).astype(np.int64), bits)
    return wrap(_read_as(narrowed, destination), max(bits, 16))


def _multiply_add(instruction: Instruction, values: list[Array]) -> Array:
    bits = bits_of(instruction.kind)
    left, right = (_read_as(value, instruction.kind) for value in values[:2])
    if not instruction.has_modifier("hi"):
        result = (left * right).astype(np.int64)
    elif bits < 64:
        result = (left * right) >> bits
    else:
        high = (left.astype(object) * right.astype(object)) >> 64
        result = (high % (1 << 64)).astype(np.uint64).astype(np.int64)
    if len(values) > 2:
        result = result + values[2]
    return wrap(result, 2 * bits if instruction.has_modifier("wide") else bits)


def _other(instruction: Instruction, raw: list[Array]) -> Any:
    """Return the result before it is wrapped. The operands are named as in the PTX manual."""
    match instruction.op, [_read_as(value, instruction.kind) for value in raw]:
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
            return _extract_field(raw[0], raw[1] & 0xFF, raw[2] & 0xFF, is_signed=instruction.kind.startswith("s"))
        case "bfi", _:
            start, length = raw[2] & 0xFF, raw[3] & 0xFF
            mask = ((1 << length) - 1) << start
            return (raw[1] & ~mask) | ((raw[0] << start) & mask)
        case "shf", [low, high, shift]:
            shift = shift & 31 if instruction.has_modifier("wrap") else np.minimum(shift, 32)
            return ((high << 32) | low) >> (32 - shift if instruction.has_modifier("l") else shift)
        case "lop3", [a, b, c, table]:
            return _look_up(table[0], a, b, c)
        case "popc" | "clz" | "brev", [a]:
            return _from_digits(instruction.op, a, bits_of(instruction.kind))
    return None


def _extract_field(values: Array, start: Array, length: Array, is_signed: bool) -> Any:
    field = (values >> start) & ((1 << length) - 1)
    if not is_signed:
        return field
    sign = field >> np.maximum(length - 1, 0)
    return field - (sign << length)


def _look_up(truth_table: int, first: Array, second: Array, third: Array) -> Array:
    result = np.zeros(1, np.int64)
    for row in range(8):
        if (truth_table >> row) & 1:
            matches = first if row & 4 else ~first
            matches = matches & (second if row & 2 else ~second)
            matches = matches & (third if row & 1 else ~third)
            result = result + matches
    return result


def _from_digits(op: str, values: Array, bits: int) -> Any:
    digits = ((values[:, None] >> np.arange(bits, dtype=values.dtype)) & 1).astype(np.int64)
    if op == "brev":
        return (digits << np.arange(bits)[::-1]).sum(axis=1)
    if op == "popc":
        return digits.sum(axis=1)
    return bits - (digits * np.arange(1, bits + 1)).max(axis=1)


def shuffle_sources(mode: str, lane: Array, amount: Array, control: Array) -> Array:
    """Return the lane that each lane reads in a shfl."""
    segment = (control >> 8) & 31
    amount = amount & 31
    bound = (lane & segment) | (control & 31 & ~segment)
    if mode == "up":
        return np.where(lane - amount >= bound, lane - amount, lane)
    if mode == "down":
        source = lane + amount
    elif mode == "bfly":
        source = lane ^ amount
    else:
        source = (lane & segment) | (amount & ~segment)
    return np.where(source <= bound, source, lane)
