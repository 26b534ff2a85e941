"""A CUDA file as a tree-sitter syntax tree."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser, Point

from frx.errors import FrxError

# tree-sitter's recovery from a long run of syntax errors is quadratic. Valid code parses at megabytes a second.
_LARGEST_WITHOUT_TRIAL = 8 << 10
_TRIAL_CHUNK = 256
_TRIAL_SECONDS = 1.0
_TRIAL_SECONDS_PER_BYTE = 5e-6


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cuda.language()))


def parse_cuda(data: bytes) -> Node:
    return _parser().parse(data).root_node


def _parses_in_time(data: bytes) -> bool:
    """Parse as a trial, and end the input early if that takes too much of the CPU."""
    deadline = time.thread_time() + _TRIAL_SECONDS + _TRIAL_SECONDS_PER_BYTE * len(data)

    def read(offset: int, _point: Point) -> bytes:
        return data[offset : offset + _TRIAL_CHUNK] if time.thread_time() < deadline else b""

    _parser().parse(read)
    return time.thread_time() < deadline


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def child(node: Node | None, field: str) -> Node | None:
    return node.child_by_field_name(field) if node else None


def children(node: Node | None) -> list[Node]:
    """Return a node's children, without punctuation and comments."""
    return [one for one in node.named_children if one.type != "comment"] if node else []


def first_child(node: Node | None) -> Node | None:
    return next(iter(children(node)), None)


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """Yield the nodes of these types, in the order of the text. The node itself may be one."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in types:
            yield node
        pending += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def declared_name(declarator: Node | None) -> str:
    while declarator and "identifier" not in declarator.type:
        declarator = child(declarator, "declarator") or first_child(declarator)
    return text_of(declarator)


def template_of(function: Node) -> Node | None:
    """Return the template declaration around a function, if there is one."""
    parent = function.parent
    return parent if parent and parent.type == "template_declaration" else None


def head_of(function: Node) -> str:
    """Return a definition's text up to its body."""
    body = child(function, "body")
    length = body.start_byte - function.start_byte if body else None
    return (function.text or b"")[:length].decode(errors="replace")


class SourceFile:
    """One file. `defines` are the macros of the command line."""

    def __init__(self, name: str, text: str, defines: Mapping[str, str] | None = None) -> None:
        self.name = name
        self.text = text
        self.data = text.encode()
        if len(self.data) > _LARGEST_WITHOUT_TRIAL and not _parses_in_time(self.data):
            raise FrxError(f"{name} has too many syntax errors to be read as CUDA source")
        self.root = parse_cuda(self.data)
        self._defines = defines or {}

    @cached_property
    def macros(self) -> dict[str, str]:
        """Return the macros that have one definition, since no #if is evaluated here."""
        values: dict[str, set[str]] = {}
        for node in descendants(self.root, "preproc_def"):
            value = text_of(child(node, "value")).partition("//")[0].strip()
            values.setdefault(text_of(child(node, "name")), set()).add(value)
        return {name: found.pop() for name, found in values.items() if len(found) == 1} | dict(self._defines)

    @cached_property
    def function_macros(self) -> dict[str, Node]:
        """Return the macros with parameters that have one definition."""
        definitions: dict[str, list[Node]] = {}
        for node in descendants(self.root, "preproc_function_def"):
            definitions.setdefault(text_of(child(node, "name")), []).append(node)
        return {name: nodes[0] for name, nodes in definitions.items() if len(nodes) == 1}
