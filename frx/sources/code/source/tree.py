"""A CUDA file as a tree-sitter syntax tree, and its integer constants."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from frx.sources.code.ptx.machine import Shape

_INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})[uUlL]*")
_WRAPPERS = ("parenthesized_expression", "condition_clause", "expression_statement")
_CASTS = re.compile(r"static_cast<.*>|(std::)?(int|unsigned|long|size_t|u?int(32|64)_t)")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if (a < 0) == (b < 0) else -(-a // b),
    "%": operator.mod,
    "<<": lambda a, b: a << min(b, 63),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
}
_DEPTH = 24


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cuda.language()))


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def part(node: Node | None, field: str) -> Node | None:
    return node.child_by_field_name(field) if node else None


def items(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def descendants(node: Node, *types: str) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in types:
            yield node
        pending += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def declared_name(declarator: Node | None) -> str:
    while declarator and "identifier" not in declarator.type:
        declarator = part(declarator, "declarator") or next(iter(items(declarator)), None)
    return text_of(declarator)


def unwrapped(node: Node | None) -> Node | None:
    """Without parentheses and integer casts."""
    while node:
        if node.type in _WRAPPERS or node.type == "cast_expression":
            node = next(reversed(items(node)), None)
        elif node.type == "call_expression" and _CASTS.fullmatch(text_of(part(node, "function"))):
            node = next(iter(items(part(node, "arguments"))), None)
        else:
            break
    return node


class Source:
    def __init__(self, name: str, text: str, defines: Mapping[str, str] | None = None) -> None:
        self.name, self.text, self.data = name, text, text.encode()
        self.root = _parser().parse(self.data).root_node
        self._defines = defines or {}

    @cached_property
    def macros(self) -> dict[str, str]:
        """Those with one definition, since no #if is evaluated here."""
        found: dict[str, set[str]] = {}
        for node in descendants(self.root, "preproc_def"):
            found.setdefault(text_of(part(node, "name")), set()).add(
                text_of(part(node, "value")).partition("//")[0].strip()
            )
        return {name: min(values) for name, values in found.items() if len(values) == 1} | dict(self._defines)

    def definition(self, name: str, use: Node) -> Node | None:
        """The declarator of a variable as seen from `use`, if nothing can change the variable afterwards."""
        for scope in ancestors(use):
            if scope.type == "function_definition" and re.search(
                rf"\b{name}\b", text_of(part(part(scope, "declarator"), "parameters"))
            ):
                return None
            declarations = (
                child for child in scope.children if child.type == "declaration" and child.start_byte < use.start_byte
            )
            for declarator in (d for one in declarations for d in one.children_by_field_name("declarator")):
                if declared_name(declarator) == name:
                    change = rf"\b{name}(\.[xyz])?\s*(([-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
                    change += rf"|(\+\+|--|[(,=]\s*&|cin\s*>>)\s*{name}\b"
                    return (
                        None
                        if re.search(change.encode(), self.data[declarator.end_byte : scope.end_byte])
                        else declarator
                    )
        return None

    def integer(self, node: Node | None, use: Node, depth: int = 0) -> int | None:
        """The value of a constant expression, with its names looked up from `use`."""
        node = unwrapped(node)
        if not node or depth > _DEPTH:
            return None
        text = text_of(node)
        if literal := _INTEGER.fullmatch(text.replace("'", "")):
            return int(literal[1] + literal[2], 16 if "x" in text.lower() else 10)
        if node.type in ("identifier", "type_identifier"):
            if text in self.macros:
                return self._integer_in(self.macros[text], use, depth)
            declarator = self.definition(text, use)
            return declarator and self.integer(part(declarator, "value"), declarator, depth + 1)
        if node.type == "call_expression" and (macro := self._function_macro(text_of(part(node, "function")))):
            given = dict(
                zip(
                    map(text_of, items(part(macro, "parameters"))),
                    map(text_of, items(part(node, "arguments"))),
                    strict=False,
                )
            )
            return self._integer_in(
                re.sub(r"\w+", lambda word: given.get(word[0], word[0]), text_of(part(macro, "value"))), use, depth
            )
        if node.type == "field_expression" and (axis := text_of(part(node, "field"))) in ("x", "y", "z"):
            shape = self.shape(part(node, "argument"), use, depth + 1)
            return shape["xyz".index(axis)] if shape else None
        if node.type == "binary_expression" and (sign := text_of(part(node, "operator"))) in _OPERATORS:
            left = self.integer(part(node, "left"), use, depth + 1)
            right = None if left is None else self.integer(part(node, "right"), use, depth + 1)
            if (
                left is not None
                and right is not None
                and (right > 0 or sign in "+-*&|")
                and max(abs(left), abs(right)) < 1 << 63
            ):
                return _OPERATORS[sign](left, right)
        return None

    def _function_macro(self, name: str) -> Node | None:
        found = [node for node in descendants(self.root, "preproc_function_def") if text_of(part(node, "name")) == name]
        return found[0] if len(found) == 1 else None

    def _integer_in(self, text: str, use: Node, depth: int) -> int | None:
        # `(M) + 1` would parse as a cast.
        text = re.sub(r"\(\s*([A-Za-z_]\w*)\s*\)(?=\s*[-+*&])", r"\1", text.partition("//")[0])
        tree = _parser().parse(f"int a = ({text});".encode())
        return self.integer(part(next(descendants(tree.root_node, "init_declarator"), None), "value"), use, depth + 1)

    def shape(self, node: Node | None, use: Node, depth: int = 0) -> Shape | None:
        """The value of a constant dim3, or of a number that stands for one."""
        node = unwrapped(node)
        if not node or depth > _DEPTH:
            return None
        parts = [node]
        if node.type == "identifier" and (declarator := self.definition(text_of(node), use)):
            # `dim3 block(A, B)` parses as the declaration of a function.
            return self.shape(part(declarator, "value") or part(declarator, "parameters"), declarator, depth + 1)
        if text_of(part(node, "function") or part(node, "type")) == "dim3":
            parts = items(part(node, "arguments") or part(node, "value"))
        elif node.type in ("argument_list", "initializer_list"):
            parts = items(node)
        elif node.type == "parameter_list":
            call = _parser().parse(f"int a = dim3{text_of(node)};".encode()).root_node
            parts = items(next(descendants(call, "argument_list"), None))
        sizes = [self.integer(one, use, depth + 1) or 0 for one in parts]
        x, y, z, *more = [*sizes, 1, 1, 1]
        return (x, y, z) if 0 < len(more) <= 3 and min(sizes) > 0 else None
