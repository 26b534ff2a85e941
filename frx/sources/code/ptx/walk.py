"""The warp walk: run a kernel's integer arithmetic for the lanes of a few blocks, and count what they do."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from frx.sources.code.ptx.barriers import Barriers
from frx.sources.code.ptx.flow import EXIT, Block, Flow, Loop
from frx.sources.code.ptx.loops import FastForward
from frx.sources.code.ptx.machine import Machine, Registers, Shape, split_address
from frx.sources.code.ptx.memory import Memory, Tally, shared_runs, width_of
from frx.sources.code.ptx.mix import categories, is_block_barrier, loaded_registers
from frx.sources.code.ptx.parse import Function, Instruction, Module, bits_of
from frx.sources.code.ptx.state import Lanes, State, constant, known_in
from frx.table.table import Array

# In instructions that were evaluated. Past the first, loops are sampled more thinly; past the second, they are left.
HURRY, BUDGET = 6_000, 40_000
_GUESSED_TURNS = 2  # of a loop whose end depends on loaded data
_CALL_DEPTH = 4
_TRIG_REDUCTION = re.compile("__cudart_i2opi|trig_reduction")
_LIBRARY_CALL = re.compile("__internal_|vprintf|__assertfail|malloc$|free$")


@dataclass(frozen=True)
class Walked:
    """Counts are of warp instructions over the whole grid, unless their name says otherwise."""

    lines: Tally
    load_span: float | None
    block_reloads: float | None
    cut_short: bool
    guessed_loops: bool
    missed_accesses: float  # the share of the kernel's global and shared instructions that no lane reached


@dataclass
class _Prepared:
    flow: Flow
    steps: list[list[Instruction]]  # of each block, those that must be evaluated
    runs: dict[Instruction, list[Instruction]]
    # Per block: warp executions; and, where it is certain which lanes run, the lanes that do and that could.
    counts: dict[int, Array] = field(default_factory=lambda: defaultdict(lambda: np.zeros(3)))


@dataclass
class _Frame:
    prepared: _Prepared
    parameters: Registers
    depth: int
    pending: dict[int, State] = field(default_factory=dict)
    turns: list[tuple[Loop, int]] = field(default_factory=list)


def reachable(module: Module, kernel: Function) -> list[Function]:
    functions = [kernel]
    for function in functions:
        called = (name for one in function.instructions if one.op == "call" for name in one.reads)
        functions += [
            module.functions[n] for n in dict.fromkeys(called) if module.functions.get(n, kernel) not in functions
        ]
    return functions


def names_used(module: Module, kernel: Function) -> set[str]:
    return {name for function in reachable(module, kernel) for one in function.instructions for name in one.reads}


def walk(module: Module, flow: Flow, grid: Shape, block: Shape, parameters: Mapping[str, int]) -> Walked:
    """`parameters` are by `name+offset`. One that is left out is unknown."""
    with np.errstate(all="ignore"):
        return _Walker(module, flow, grid, block).run({key: constant(value) for key, value in parameters.items()})


class _Walker:
    def __init__(self, module: Module, flow: Flow, grid: Shape, block: Shape) -> None:
        used = names_used(module, flow.function)
        self._module, self._kernel = module, flow.function
        self._machine = Machine(module, used, grid, block)
        self._tally: Tally = defaultdict(lambda: defaultdict(float))
        has_barriers = any(is_block_barrier(one) for f in reachable(module, flow.function) for one in f.instructions)
        self._barriers = Barriers(self._machine.block_lanes) if has_barriers else None
        self._memory = Memory(self._machine, self._tally, self._barriers, any(map(_TRIG_REDUCTION.search, used)))
        self._prepared = {flow.function: _prepare(flow)}
        self._gaps: dict[Instruction, Array] = {}
        self._gone = ~self._machine.everyone.active
        self._evaluated = 0
        self._cut_short = self._guessed_loops = False

    def run(self, parameters: Registers) -> Walked:
        self._enter(self._kernel, parameters, self._machine.everyone, self._machine.warp_weights, 0)
        needed = self._barriers.needed() if self._barriers else set()
        reached = Counter[bool]()
        for prepared in self._prepared.values():
            loaded = loaded_registers(prepared.flow)
            for node, block in enumerate(prepared.flow.blocks):
                accesses = sum(
                    bool(one.addresses) and one.space in (None, "global", "shared") for one in block.instructions
                )
                reached[node in prepared.counts] += accesses
                for one in block.instructions if node in prepared.counts else ():
                    self._count(one, list(categories(one, loaded)), prepared.counts[node], one.place in needed)
        missed = reached[False] / max(reached.total(), 1)
        spans = (self._memory.load_span(), self._memory.block_reloads())
        return Walked(self._tally, *spans, self._cut_short, self._guessed_loops, missed)

    def _count(self, instruction: Instruction, kinds: list[str], counts: Array, orders_something: bool) -> None:
        line = self._tally[instruction.place]
        for kind in kinds:
            line[kind] += counts[0]
        if kinds:
            line["lanes_active"] += counts[1]
            line["lanes_present"] += counts[2]
        # A barrier that reduces a value, or that names a part of the block, does more than order memory.
        plain = "sync" in instruction.modifiers and len(instruction.operands) == 1
        if "barriers" in kinds and plain and not orders_something:
            line["idle_barriers"] += counts[0]

    def _enter(self, function: Function, parameters: Registers, lanes: Lanes, weights: Array, depth: int) -> None:
        if function not in self._prepared:
            self._prepared[function] = _prepare(Flow(function))
        frame = _Frame(self._prepared[function], parameters, depth, {0: State(lanes, {})})
        self._region(frame, frame.prepared.flow.order, weights)

    def _region(self, frame: _Frame, items: list[int | Loop], weights: Array) -> None:
        for item in items:
            if isinstance(item, Loop):
                self._loop(frame, item, weights)
            elif state := frame.pending.pop(item, None):
                self._block(frame, item, state, weights)

    def _loop(self, frame: _Frame, loop: Loop, weights: Array) -> None:
        forward, turn, skipped = FastForward(), 0, None
        while not loop.nodes.isdisjoint(frame.pending):
            for test in loop.tests:
                self._gaps.pop(test, None)
            frame.turns.append((loop, turn := turn + 1))
            spent = self._evaluated > BUDGET
            self._region(frame, loop.body, weights if skipped is None else weights * (skipped + 1))
            frame.turns.pop()
            if spent:  # that turn took every exit, so what is left would never end
                self._cut_short = True
                for node in loop.nodes:
                    frame.pending.pop(node, None)
            gaps = {at: self._gaps[test] for at, test in enumerate(loop.tests) if test in self._gaps}
            state = frame.pending.get(loop.header)
            skipped = forward.after_turn(state, gaps, self._evaluated > HURRY) if state and gaps else None

    def _block(self, frame: _Frame, node: int, state: State, weights: Array) -> None:
        prepared, lanes, registers = frame.prepared, state.lanes, state.registers
        executed = weights * lanes.warp_chance
        decided = (executed @ lanes.per_warp, executed @ self._machine.everyone.per_warp) if lanes.certain else (0, 0)
        prepared.counts[node] += (executed.sum(), *decided)
        self._evaluated += len(prepared.steps[node]) + 3
        merged: set[Instruction] = set()
        for one in prepared.steps[node]:
            if one.space == "param" and one.op == "st":
                self._pass(one, registers, frame.parameters)
            elif one.op == "call":
                self._call(frame, one, lanes, weights)
            elif is_block_barrier(one) and self._barriers:
                self._barriers.arrive(one.place)
                self._attendance(one, lanes)
            elif one.addresses and one.space != "param" and one not in merged:
                merged.update(self._access(one, prepared.runs.get(one), state, weights))
            if one in prepared.flow.tests:
                sides = [self._machine.read(operand, registers) for operand in one.operands[1:3]]
                if (
                    len(sides) == 2
                    and sides[0]
                    and sides[1]
                    and (known_in(sides[0]) & known_in(sides[1]) | ~lanes.active).all()
                ):
                    self._gaps[one] = sides[0].data - sides[1].data
            if one.writes:
                self._machine.execute(one, registers, frame.parameters)
        self._branch(frame, prepared.flow.blocks[node], state)

    def _attendance(self, barrier: Instruction, lanes: Lanes) -> None:
        """The hardware does not wait for threads that have exited, but it does for those that only went another way."""
        by_block = (-1, self._machine.block_lanes)
        absent = (self._machine.everyone.active & ~lanes.active).reshape(by_block) & lanes.active.reshape(by_block).any(
            axis=1, keepdims=True
        )
        if len(barrier.operands) == 1 and lanes.certain and (absent & ~self._gone.reshape(by_block)).any():
            self._tally[barrier.place]["split_barriers"] += 1
        elif absent.any() or not lanes.certain:
            self._tally[barrier.place]["unclear_barriers"] += 1

    def _access(
        self, one: Instruction, run: list[Instruction] | None, state: State, weights: Array
    ) -> list[Instruction]:
        """Returns the instructions that became one vector access with this one."""
        lanes = state.lanes.part(self._share(one, state.registers)) if one.guard else state.lanes
        if not lanes:
            return []
        if run:
            width, start = width_of(one) * len(run), self._machine.address(run[0].addresses[0], state.registers)
            if start and not (lanes.active & (start.data % width != 0)).any():
                self._memory.touch(one, state.registers, lanes, weights, width, run[0])
                return run
        self._memory.touch(one, state.registers, lanes, weights)
        return []

    def _share(self, instruction: Instruction, registers: Registers, if_unknown: float = 0.5) -> Array:
        """Per lane, how much of it an instruction's guard lets through."""
        guard = self._machine.guard(instruction, registers)
        return np.where(known_in(guard), guard.data if guard else 0, if_unknown)

    def _branch(self, frame: _Frame, block: Block, state: State) -> None:
        taken, following = block.taken, block.following
        if taken is None or following is None:
            self._send(frame, block.successors[0], state.lanes, state.registers)
            return
        share = self._share(block.instructions[-1], state.registers)
        for loop, turn in frame.turns[-1:]:
            if (leaves := taken not in loop.nodes) != (following not in loop.nodes):
                unknown = bool((state.lanes.active & (share == 0.5)).any())
                self._guessed_loops |= unknown
                if self._evaluated > BUDGET:
                    share, self._cut_short = np.array([float(leaves)]), True
                elif unknown and turn > _GUESSED_TURNS:
                    share = self._share(block.instructions[-1], state.registers, float(leaves))
        self._send(frame, taken, state.lanes.part(share), state.registers)
        self._send(frame, following, state.lanes.part(1 - share), state.registers)

    def _send(self, frame: _Frame, node: int, lanes: Lanes | None, registers: Registers) -> None:
        ends = node == EXIT or frame.prepared.flow.blocks[node].instructions[0].op == "ret"
        if lanes and ends and not frame.depth:
            self._gone = self._gone | lanes.active
        if lanes and node != EXIT:
            live = frame.prepared.flow.live[node]
            state = State(lanes, {name: value for name, value in registers.items() if name in live})
            frame.pending[node] = frame.pending[node].joined(state) if node in frame.pending else state

    def _pass(self, instruction: Instruction, registers: Registers, parameters: Registers) -> None:
        """An argument for a call. Results are not passed back, and are unknown."""
        name, offset = split_address("".join(instruction.addresses[:1]))
        for at, operand in enumerate(instruction.operands[-1].strip("{}").split(",")):
            key = f"{name}+{offset + at * bits_of(instruction.kind) // 8}"
            parameters.pop(key, None)
            if value := self._machine.read(operand, registers):
                parameters[key] = value

    def _call(self, frame: _Frame, call: Instruction, lanes: Lanes, weights: Array) -> None:
        name = next((operand for operand in call.operands if not operand.startswith("(")), "")
        if _LIBRARY_CALL.match(name):
            return
        callee = self._module.functions.get(name)
        if not callee or frame.depth >= _CALL_DEPTH or self._evaluated > BUDGET:
            self._memory.opaque()
            self._memory.undecided(call.place, None, float(weights @ lanes.warp_chance))
            return
        renamed = dict(zip(call.operands[-1].strip("()").split(","), (p.name for p in callee.parameters), strict=False))
        passed = ((key.partition("+"), value) for key, value in frame.parameters.items())
        parameters = {f"{renamed[name]}+{offset}": value for (name, _, offset), value in passed if name in renamed}
        self._enter(callee, parameters, lanes, weights, frame.depth + 1)


def _prepare(flow: Flow) -> _Prepared:
    def matters(one: Instruction) -> bool:
        touches = bool(one.addresses) and (one.space != "param" or one.op == "st")
        return touches or one.op == "call" or is_block_barrier(one) or not flow.needed.isdisjoint(one.writes)

    runs = {first: run for block in flow.blocks for first, run in shared_runs(block.instructions).items()}
    return _Prepared(flow, [[one for one in block.instructions if matters(one)] for block in flow.blocks], runs)
