"""What kind of work each instruction is."""

from __future__ import annotations

from collections.abc import Iterator

from frx.sources.code.ptx.flow import Flow
from frx.sources.code.ptx.parse import Instruction

_FLOATS = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64")
# These mostly vanish in ptxas: copies, and reads of parameters, which become operands.
_FREE = ("mov", "cvta", "ret")


def is_block_barrier(instruction: Instruction) -> bool:
    return instruction.op in ("bar", "barrier") and not {"warp", "cluster"} & {*instruction.modifiers}


def loaded_registers(flow: Flow) -> set[str]:
    """The registers whose value depends on memory."""
    loaded: set[str] = set()
    for _ in range(2):  # once more, for what a loop carries round
        for one in flow.function.instructions:
            if (one.addresses and one.space != "param") or loaded.intersection(one.reads):
                loaded.update(one.writes)
    return loaded


def categories(instruction: Instruction, loaded: set[str]) -> Iterator[str]:
    op, modifiers, types = instruction.op, instruction.modifiers, instruction.types
    if op in _FREE or instruction.space == "param":
        return
    yield "instructions"
    if op in ("mma", "wgmma", "wmma", "tcgen05"):
        yield from ["tensor"] if op == "mma" or {"mma", "mma_async"} & {*modifiers} else []
    elif is_block_barrier(instruction):
        yield "barriers"
    elif op in ("div", "rem", "rcp", "sqrt") and not {"approx", "full"} & {*modifiers}:
        if instruction.kind in ("f32", "f64"):
            yield f"fp{instruction.kind[1:]}_divisions"
        elif instruction.operands[-1:] and instruction.operands[-1].startswith("%"):  # ptxas multiplies for a constant
            yield "integer_divisions"
    elif "f64" in types and op == "cvt":
        yield "fp64"
        yield from ["fp64_promotions"] if types == ("f64", "f32") else []
    elif "f64" in types and op in ("add", "sub", "mul", "fma", "mad", "setp", "min", "max"):
        yield "fp64"
    if op in ("add", "sub", "mul", "fma", "mad", "dp4a", "dp2a") and (
        instruction.kind in _FLOATS or (op not in ("add", "sub") and len(loaded.intersection(instruction.reads)) > 1)
    ):
        yield from ["arithmetic"] * (2 if instruction.kind.endswith("x2") else 1)
