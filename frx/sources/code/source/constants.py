"""The values of constant integers and dim3s in CUDA source, as far as its text shows them."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from tree_sitter import Node

from frx.sources.code.ptx.machine import Shape
from frx.sources.code.source.tree import (
    SourceFile,
    ancestors,
    child,
    children,
    declared_name,
    descendants,
    first_child,
    parse_cuda,
    text_of,
)

_INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})[uUlL]*")
_WRAPPERS = ("parenthesized_expression", "condition_clause", "expression_statement", "cast_expression")
_CASTS = re.compile(r"static_cast<.*>|(std::)?(int|unsigned|long|size_t|u?int(32|64)_t)")
_LOOKS_LIKE_CAST = re.compile(r"\(\s*+([A-Za-z_]\w*+)\s*+\)(?=\s*+[-+*&])")  # as in (M) + 1
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left // right if left >= 0 else -(-left // right),
    "%": operator.mod,
    "<<": lambda left, right: left << min(right, 63),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
}
_NEEDS_POSITIVE_RIGHT = ("/", "%", "<<", ">>")
# Macros and constants that each name the one before several times grow exponentially.
_DEEPEST = 24
_MOST_STEPS = 2000
_LONGEST_EXPANSION = 10_000


def constant_integer(source: SourceFile, node: Node | None, use: Node) -> int | None:
    """Return the value of a constant expression, with its names looked up from `use`."""
    return _Evaluator(source).integer(node, use, depth=0)


def constant_shape(source: SourceFile, node: Node | None, use: Node) -> Shape | None:
    """Return the value of a constant dim3, or of a number that stands for one."""
    return _Evaluator(source).shape(node, use, depth=0)


def unwrapped(node: Node | None) -> Node | None:
    """Return an expression without its parentheses and integer casts."""
    while node:
        if node.type in _WRAPPERS:
            node = next(reversed(children(node)), None)
        elif node.type == "call_expression" and _CASTS.fullmatch(text_of(child(node, "function"))):
            node = first_child(child(node, "arguments"))
        else:
            break
    return node


class _Evaluator:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._steps = 0

    def integer(self, node: Node | None, use: Node, depth: int) -> int | None:
        node = unwrapped(node)
        self._steps += 1
        if not node or depth > _DEEPEST or self._steps > _MOST_STEPS:
            return None
        text = text_of(node)
        if literal := _INTEGER.fullmatch(text.replace("'", "")):
            return int(literal[1] + literal[2], 16 if "x" in text.lower() else 10)
        match node.type:
            case "identifier" | "type_identifier":
                return self._named(text, use, depth + 1)
            case "call_expression":
                return self._macro_call(node, use, depth + 1)
            case "field_expression":
                return self._axis(node, use, depth + 1)
            case "binary_expression":
                return self._binary(node, use, depth + 1)
        return None

    def shape(self, node: Node | None, use: Node, depth: int) -> Shape | None:
        node = unwrapped(node)
        if not node or depth > _DEEPEST:
            return None
        if node.type == "identifier" and (declarator := self._definition(text_of(node), use)):
            # `dim3 block(A, B)` parses as the declaration of a function.
            return self.shape(child(declarator, "value") or child(declarator, "parameters"), declarator, depth + 1)
        sizes = [self.integer(size, use, depth + 1) or 0 for size in _sizes_in(node)]
        if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
            return None
        x, y, z, *_ = [*sizes, 1, 1]
        return x, y, z

    def _named(self, name: str, use: Node, depth: int) -> int | None:
        if name in self._source.macros:
            return self._expanded(self._source.macros[name], use, depth)
        declarator = self._definition(name, use)
        return self.integer(child(declarator, "value"), declarator, depth) if declarator else None

    def _macro_call(self, call: Node, use: Node, depth: int) -> int | None:
        macro = self._source.function_macros.get(text_of(child(call, "function")))
        if not macro:
            return None
        parameters = map(text_of, children(child(macro, "parameters")))
        arguments = map(text_of, children(child(call, "arguments")))
        given = dict(zip(parameters, arguments, strict=False))
        pieces = [given.get(piece, piece) for piece in re.split(r"(\w+)", text_of(child(macro, "value")))]
        if sum(map(len, pieces)) > _LONGEST_EXPANSION:
            return None
        return self._expanded("".join(pieces), use, depth)

    def _expanded(self, text: str, use: Node, depth: int) -> int | None:
        expression = _LOOKS_LIKE_CAST.sub(r"\1", text.partition("//")[0])
        root = parse_cuda(f"int a = ({expression});".encode())
        return self.integer(child(next(descendants(root, "init_declarator"), None), "value"), use, depth)

    def _axis(self, node: Node, use: Node, depth: int) -> int | None:
        axis = text_of(child(node, "field"))
        if axis not in ("x", "y", "z"):
            return None
        shape = self.shape(child(node, "argument"), use, depth)
        return shape["xyz".index(axis)] if shape else None

    def _binary(self, node: Node, use: Node, depth: int) -> int | None:
        sign = text_of(child(node, "operator"))
        if sign not in _OPERATORS:
            return None
        left = self.integer(child(node, "left"), use, depth)
        if left is None:
            return None
        right = self.integer(child(node, "right"), use, depth)
        if right is None or max(abs(left), abs(right)) >= 1 << 63:
            return None
        if sign in _NEEDS_POSITIVE_RIGHT and right <= 0:
            return None
        return _OPERATORS[sign](left, right)

    def _definition(self, name: str, use: Node) -> Node | None:
        """Return the declarator of a variable as seen from `use`, if nothing can change the variable afterwards."""
        for scope in ancestors(use):
            if scope.type == "function_definition" and _is_parameter(name, scope):
                return None
            earlier = (one for one in scope.children if one.type == "declaration" and one.start_byte < use.start_byte)
            for declaration in earlier:
                for declarator in declaration.children_by_field_name("declarator"):
                    if declared_name(declarator) == name:
                        later_code = self._source.data[declarator.end_byte : scope.end_byte]
                        return None if _may_change(name, later_code) else declarator
        return None


def _is_parameter(name: str, function: Node) -> bool:
    parameters = text_of(child(child(function, "declarator"), "parameters"))
    return bool(re.search(rf"\b{re.escape(name)}\b", parameters))


def _may_change(name: str, code: bytes) -> bool:
    name = re.escape(name)
    assigned = rf"\b{name}(\.[xyz])?\s*+(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    stepped_or_passed = rf"(\+\+|--|[(,=]\s*+&|cin\s*+>>)\s*+{name}\b"
    return bool(re.search(f"{assigned}|{stepped_or_passed}".encode(), code))


def _sizes_in(node: Node) -> list[Node]:
    if text_of(child(node, "function") or child(node, "type")) == "dim3":
        return children(child(node, "arguments") or child(node, "value"))
    if node.type in ("argument_list", "initializer_list"):
        return children(node)
    if node.type == "parameter_list":
        call = parse_cuda(f"int a = dim3{text_of(node)};".encode())
        return children(next(descendants(call, "argument_list"), None))
    return [node]
