"""The sampled threads of a launch, their address spaces, and the effect of one instruction on their registers."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from frx.sources.code.ptx.arithmetic import compute, shuffle_sources, wrap
from frx.sources.code.ptx.parse import Instruction, Module, bits_of
from frx.sources.code.ptx.state import WARP, Lanes, Value, choose, constant, jointly_known, known_in

Shape = tuple[int, int, int]
Registers = dict[str, Value]

# Every buffer and every space has a window of its own among the generic addresses.
WINDOW_BITS = 44
WINDOWS = {"shared": 1, "local": 2, "const": 3}
FIRST_BUFFER = 4
_NUMBER = re.compile(r"-?(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20})U?")
_ADDRESS = re.compile(r"\[([%\w$]+)(?:\+?(-?\w+))?\]")


def buffer_base(index: int) -> int:
    return (FIRST_BUFFER + index) << WINDOW_BITS


@lru_cache(maxsize=8192)
def _literal(text: str) -> Value | None:
    if not _NUMBER.fullmatch(text):
        return None
    return constant(int(text.rstrip("U"), 16 if "x" in text.lower() else 10))


@lru_cache(maxsize=8192)
def split_address(operand: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(operand)
    offset = _literal(found[2] or "0") if found else None
    return (found[1], int(offset.data[0])) if found and offset else ("", 0)


def _sampled(count: int) -> list[tuple[int, int]]:
    """Indices of the first, a middle and the last block along one axis, each with how many it stands for."""
    return [(index, 1) for index in range(count)] if count < 3 else [(0, 1), (count // 2, count - 2), (count - 1, 1)]


class Machine:
    def __init__(self, module: Module, used: set[str], grid: Shape, block: Shape) -> None:
        threads = math.prod(block)
        self.block_lanes = -(-threads // WARP) * WARP
        axes = [
            _sampled(count) if f"%ctaid.{axis}" in used else [(0, count)]
            for axis, count in zip("xyz", grid, strict=True)
        ]
        blocks = list(itertools.product(*axes))
        thread = np.tile(np.arange(self.block_lanes), len(blocks))
        self.size = len(thread)
        self.everyone = Lanes((thread < threads).astype(float))
        weights = [float(math.prod(weight for _, weight in one)) for one in blocks]
        self.warp_weights = np.repeat(weights, self.block_lanes // WARP)
        self.fixed: Registers = {"%laneid": Value(thread % WARP), "WARP_SZ": constant(WARP)}
        for at, axis in enumerate("xyz"):
            indices = np.array([one[at][0] for one in blocks])
            self.fixed |= {
                f"%tid.{axis}": Value(thread // math.prod(block[:at]) % block[at]),
                f"%ntid.{axis}": constant(block[at]),
                f"%ctaid.{axis}": Value(np.repeat(indices, self.block_lanes)),
                f"%nctaid.{axis}": constant(grid[at]),
            }
        self._lay_out(module, used)

    def _lay_out(self, module: Module, used: set[str]) -> None:
        ends = dict.fromkeys(WINDOWS, 0)
        variables = sorted((v for v in module.variables.values() if v.name in used), key=lambda v: not v.size)
        for at, variable in enumerate(variables):
            if variable.space == "global":
                self.fixed[variable.name] = constant(buffer_base(8192 + at))
                continue
            align = max(variable.align, 16)
            start = -(-ends[variable.space] // align) * align
            self.fixed[variable.name], ends[variable.space] = constant(start), start + variable.size

    def read(self, operand: str, registers: Mapping[str, Value]) -> Value | None:
        if operand.startswith("!"):
            value = registers.get(operand[1:])
            return value and Value(1 - value.data, value.known)
        return registers.get(operand) or self.fixed.get(operand) or _literal(operand)

    def guard(self, instruction: Instruction, registers: Registers) -> Value | None:
        return self.read("!" * instruction.negated + (instruction.guard or ""), registers)

    def address(self, operand: str, registers: Registers) -> Value | None:
        name, offset = split_address(operand)
        base = self.read(name, registers)
        return base and Value(base.data + offset, base.known)

    def execute(self, instruction: Instruction, registers: Registers, parameters: Registers) -> None:
        try:
            results = self._results(instruction, registers, parameters)
        except (ValueError, TypeError, IndexError, KeyError, OverflowError):  # operands that are not as expected
            results = []
        for name, value in itertools.zip_longest(instruction.writes, results[: len(instruction.writes)]):
            if instruction.guard:
                value = choose(self.guard(instruction, registers), value, registers.get(name))
            if value:
                registers[name] = value
            else:
                registers.pop(name, None)

    def _results(self, instruction: Instruction, registers: Registers, parameters: Registers) -> list[Value | None]:
        op, operands, bits = instruction.op, instruction.operands, bits_of(instruction.kind)
        if op == "ld" and instruction.space == "param":
            name, offset = split_address(operands[1])
            loaded = (parameters.get(f"{name}+{offset + at * bits // 8}") for at in range(len(instruction.writes)))
            return [value and Value(wrap(value.data, max(bits, 16)), value.known) for value in loaded]
        if op == "mov" and "{" in operands[0] + operands[1]:
            return self._repacked(instruction, registers, bits)
        values = [self.read(operand, registers) for operand in operands[1:]]
        if op == "selp":
            chosen = choose(values[2], values[0], values[1])
            return [chosen and Value(wrap(chosen.data, bits), chosen.known)]
        if op in ("and", "or") and instruction.kind == "pred":  # one known side may decide
            decided = constant(op == "or")
            return [choose(values[0], decided, values[1]) if op == "or" else choose(values[0], values[1], decided)]
        known = [value for value in values if value]
        if not known or len(known) < len(values) or instruction.addresses:
            return []
        if op == "cvta":
            window = WINDOWS.get(instruction.space or "", 0) << WINDOW_BITS
            return [Value(known[0].data + (-window if "to" in instruction.modifiers else window), known[0].known)]
        if op == "shfl":
            lane, mode = self.fixed["%laneid"].data, instruction.modifiers[-2]
            source = np.arange(self.size) - lane + shuffle_sources(mode, lane, known[1].data, known[2].data)
            moved = [np.broadcast_to(part, self.size)[source] for part in (known[0].data, known_in(known[0]))]
            return [Value(moved[0], None if known[0].known is None else moved[1])]
        data = compute(instruction, [value.data for value in known])
        return [] if data is None else [Value(data, jointly_known(known))]

    def _repacked(self, instruction: Instruction, registers: Registers, bits: int) -> list[Value | None]:
        given = [self.read(part, registers) for part in instruction.operands[1].strip("{}").split(",")]
        parts = [part for part in given if part]
        if len(parts) < len(given) or bits > 64:
            return []
        width = bits // max(len(parts), len(instruction.writes))
        if len(instruction.writes) > 1:
            return [
                Value(wrap(parts[0].data >> at * width, width), parts[0].known) for at in range(len(instruction.writes))
            ]
        shifted = [
            (part.data & ((1 << width) - 1) if width < 64 else part.data) << at * width for at, part in enumerate(parts)
        ]
        return [Value(wrap(sum(shifted[1:], shifted[0]), bits), jointly_known(parts))]
