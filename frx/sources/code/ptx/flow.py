"""A function's control flow: basic blocks, nested loops in an order in which lanes reconverge, and what is live."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from frx.sources.code.ptx.parse import Function, Instruction, names_in

EXIT = -1
_LEAVES = ("ret", "exit", "trap", "brx")
_CARRIES_POINTER = ("add", "sub", "mov", "cvta", "selp", "mad")


@dataclass
class Block:
    instructions: list[Instruction]
    taken: int | None  # where its last instruction branches to
    following: int | None

    @property
    def successors(self) -> list[int]:
        return [node for node in (self.taken, self.following) if node is not None]


@dataclass(eq=False)
class Loop:
    header: int
    nodes: frozenset[int]
    body: list[int | Loop]
    tests: list[Instruction]  # the comparisons that decide when it ends


class Flow:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.writers: dict[str, list[Instruction]] = defaultdict(list)
        for instruction in function.instructions:
            for name in instruction.writes:
                self.writers[name].append(instruction)
        self.blocks = _blocks(function.instructions)
        self.tests: set[Instruction] = set()
        self.order = self._ordered(set(range(len(self.blocks))), 0, None) if self.blocks else []
        self.needed = self.sources(name for instruction in function.instructions for name in _steering(instruction))
        self.live = self._liveness()

    def sources(self, names: Iterable[str], through: Iterable[str] | None = None) -> set[str]:
        """`names` and the registers that they are computed from, by any instruction or only by some."""
        pending = list(names)
        found = set(pending)
        for name in pending:
            for writer in self.writers.get(name, ()):
                if through is None or writer.op in through:
                    reads = names_in(writer.operands[-1]) if through and writer.op == "mad" else writer.reads
                    pending += [read for read in reads if read not in found]
                    found.update(reads)
        return found

    def pointer_registers(self) -> set[str]:
        """Registers that hold a base address. nvcc marks most by cvta; other compilers add offsets straight away."""
        instructions = self.function.instructions
        converted = [
            name for one in instructions if one.op == "cvta" and "global" in one.modifiers for name in one.reads
        ]
        passed = [name for one in instructions if one.op == "st" and one.space == "param" for name in one.reads]
        used = [
            name
            for one in instructions
            if one.space in (None, "global") or one.op == "cp"
            for address in one.addresses
            for name in names_in(address)
        ]
        bases = self.sources(converted, _CARRIES_POINTER)
        # Beside a converted pointer, whatever else is added to an address is an offset.
        others = [name for name in used if not self.sources([name], _CARRIES_POINTER) & bases] if bases else used
        return bases | self.sources([*others, *passed], _CARRIES_POINTER)

    def _ordered(self, nodes: set[int], entry: int, header: int | None) -> list[int | Loop]:
        """Topological order, with each cycle folded into a loop. Edges back to `header` do not count."""
        edges = {node: [to for to in self.blocks[node].successors if to in nodes and to != header] for node in nodes}
        order: list[int | Loop] = []
        for first, component in _components(edges, entry):
            if len(component) == 1 and first not in edges[first]:
                order.append(first)
                continue
            leaving = (self.blocks[node] for node in component if set(self.blocks[node].successors) - component)
            guards = self.sources(
                filter(None, (block.instructions[-1].guard for block in leaving)), ("and", "or", "not", "mov")
            )
            inside = [one for node in sorted(component) for one in self.blocks[node].instructions]
            tests = [one for one in inside if one.op == "setp" and guards & {*one.writes}]
            self.tests.update(tests)
            order.append(Loop(first, frozenset(component), self._ordered(component, first, first), tests))
        return order

    def _liveness(self) -> list[set[str]]:
        uses, kills = [], []
        for block in self.blocks:
            used: set[str] = set()
            killed: set[str] = set()
            for instruction in block.instructions:
                used |= {*instruction.reads, *(instruction.writes if instruction.guard else ())} - killed
                killed.update(instruction.writes)
            uses.append(used & self.needed)
            kills.append(killed)
        live, changed = [set(used) for used in uses], True
        while changed:
            changed = False
            for node in reversed(range(len(self.blocks))):
                later = set().union(*(live[to] for to in self.blocks[node].successors if to != EXIT)) - kills[node]
                changed |= not later <= live[node]
                live[node] |= later
        return live


def _steering(instruction: Instruction) -> Iterator[str]:
    """The names that decide where an instruction goes or what it touches."""
    yield from filter(None, [instruction.guard])
    for address in instruction.addresses:
        yield from names_in(address)
    if instruction.op == "call" or (instruction.op == "st" and instruction.space == "param"):
        yield from instruction.reads


def _blocks(instructions: list[Instruction]) -> list[Block]:
    starts = {0} | {one.target for one in instructions if one.target is not None}
    starts |= {at + 1 for at, one in enumerate(instructions) if one.op == "bra" or one.op in _LEAVES}
    ordered = sorted(start for start in starts if start < len(instructions))
    node_at = {start: node for node, start in enumerate(ordered)}
    blocks = []
    for start, end in zip(ordered, [*ordered[1:], len(instructions)], strict=False):
        last = instructions[end - 1]
        jumps = last.op == "bra" or last.op in _LEAVES
        taken = node_at.get(-1 if last.target is None else last.target, EXIT) if jumps else None
        blocks.append(
            Block(instructions[start:end], taken, node_at.get(end, EXIT) if last.guard or not jumps else None)
        )
    return blocks


def _components(edges: dict[int, list[int]], entry: int) -> Iterator[tuple[int, set[int]]]:
    """Strongly connected components in topological order, each with the node by which it is entered (Kosaraju)."""
    finished, seen, stack = [], {entry}, [(entry, iter(edges[entry]))]
    while stack:
        node = next((to for to in stack[-1][1] if to not in seen), None)
        if node is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(edges[node])))
    before = defaultdict(list)
    for node in seen:
        for to in edges[node]:
            before[to].append(node)
    for first in reversed(finished):
        if first in seen:
            seen.remove(first)
            component = [first]
            for member in component:
                component += [node for node in dict.fromkeys(before[member]) if node in seen]
                seen.difference_update(before[member])
            yield first, set(component)
