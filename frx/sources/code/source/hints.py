"""What a kernel's text suggests, line by line. It stands in for a compiler, and sees what a compiler's output hides."""

from __future__ import annotations

import math
import re
from collections import defaultdict

from tree_sitter import Node

from frx.sources.code.ptx.memory import Tally
from frx.sources.code.source.kernels import SourceKernel
from frx.sources.code.source.tree import (
    Source,
    ancestors,
    declared_name,
    descendants,
    items,
    line_of,
    part,
    text_of,
    unwrapped,
)

_DOUBLE = re.compile(r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
_BRANCHES = ("if_statement", "for_statement", "while_statement", "do_statement", "switch_statement")
_FAR = math.inf  # a step between lanes that is a variable, such as a row's length
_DEPTH = 16


def source_hints(source: Source, kernel: SourceKernel) -> Tally:
    return _Hints(source, kernel).found


def _is_barrier(node: Node | None) -> bool:
    return bool(node and re.fullmatch(r"__syncthreads\s*\(\s*\);?", text_of(node)))


class _Hints:
    def __init__(self, source: Source, kernel: SourceKernel) -> None:
        self._source, self._kernel = source, kernel
        self.found: Tally = defaultdict(lambda: defaultdict(float))
        self._values: dict[str, list[Node]] = defaultdict(list)
        self._steps: dict[str, float | None] = {}
        for node in descendants(kernel.node, "init_declarator", "assignment_expression"):
            target, value = part(node, "declarator") or part(node, "left"), part(node, "value") or part(node, "right")
            if target and value and target.type in ("identifier", "pointer_declarator"):
                self._values[declared_name(target)].append(value)
        self._barriers()
        self._literals()
        self._subscripts()

    def _add(self, node: Node, name: str) -> None:
        self.found[self._source.name, line_of(node)][name] += 1

    def _barriers(self) -> None:
        varying = {"threadIdx"}
        for _ in range(_DEPTH):
            varying |= {name for name, values in self._values.items() if any(self._varies(v, varying) for v in values)}
        for call in filter(_is_barrier, descendants(self._kernel.node, "call_expression")):
            conditions = (part(scope, "condition") for scope in ancestors(call) if scope.type in _BRANCHES)
            if any(condition and self._varies(condition, varying) for condition in conditions):
                self._add(call, "divergent_barriers")
            earlier = call.parent.prev_named_sibling if call.parent else None
            while earlier and earlier.type == "comment":
                earlier = earlier.prev_named_sibling
            if _is_barrier(earlier):
                self._add(call, "repeated_barriers")

    def _varies(self, node: Node, varying: set[str]) -> bool:
        """Whether threads of a block may get different values. A vote of the whole block gives them one."""
        voted = re.match(r"[(!\s]*__syncthreads_", text_of(node))
        return not voted and any(text_of(name) in varying for name in descendants(node, "identifier"))

    def _literals(self) -> None:
        text = text_of(self._kernel.node)
        if re.search(r"\bdouble", text) or not re.search(r"\bfloat", text):
            return
        for node in descendants(self._kernel.node, "binary_expression"):
            sides = [text_of(part(node, side)) for side in ("left", "right")]
            doubles = sum(bool(_DOUBLE.fullmatch(self._source.macros.get(side, side))) for side in sides)
            if text_of(part(node, "operator")) in "+-*/" and doubles == 1:
                self._add(node, "double_literals")

    def _subscripts(self) -> None:
        pointers = {argument.name for argument in self._kernel.arguments if argument.is_pointer}
        pitches = {
            declared_name(array): self._source.integer(part(array, "size"), array)
            for declaration in descendants(self._kernel.node, "declaration")
            if re.search(r"__shared__\s+(float|int|unsigned)\b", text_of(declaration))
            for array in declaration.children_by_field_name("declarator")
        }
        for node in descendants(self._kernel.node, "subscript_expression"):
            array = part(node, "argument")
            step = self._step(next(iter(items(part(node, "indices"))), None), 0)
            if text_of(array) in pointers and step is not None and abs(step) > 1:
                self._add(node, "strided_accesses")
            pitch = (
                pitches.get(text_of(part(array, "argument")))
                if array and array.type == "subscript_expression"
                else None
            )
            if (
                pitch
                and pitch % 16 == 0
                and step == 0
                and self._step(next(iter(items(part(array, "indices"))), None), 0) == 1
            ):
                self._add(node, "column_accesses")

    def _step(self, node: Node | None, depth: int) -> float | None:
        """By how much an index grows from one thread to the next, if that is plain to see."""
        node = unwrapped(node)
        if not node or depth > _DEPTH:
            return None
        text = text_of(node)
        if node.type == "identifier":
            if text not in self._steps:
                self._steps[text] = None
                self._steps[text] = self._step(self._values[text][0], depth + 1) if self._values.get(text) else 0
            return self._steps[text]
        if node.type == "number_literal" or re.fullmatch(r"(threadIdx|blockIdx|blockDim|gridDim)\.[xyz]", text):
            return float(text == "threadIdx.x")
        if node.type != "binary_expression":
            return None
        sides = [part(node, "left"), part(node, "right")]
        left, right = (self._step(side, depth + 1) for side in sides)
        sign = text_of(part(node, "operator"))
        if left is None or right is None or left == right == 0:
            return None if left != right or left is None else 0
        if sign in "+-":
            return left + right if sign == "+" else None if math.isnan(left - right) else left - right
        if sign == "*" and not (left and right):
            factor = self._source.integer(sides[bool(left)], node)
            return (left or right) * (_FAR if factor is None else factor) if factor != 0 else 0
        return None
