"""The kernels that a file defines, and how its host code launches them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tree_sitter import Node

from frx.sources.code.launch import LaunchSpec
from frx.sources.code.source.tree import Source, ancestors, declared_name, descendants, items, line_of, part, text_of

_NUMBER_TYPE = re.compile(r"\b(int|long|short|unsigned|size_t|ptrdiff_t|u?int\d+_t)\b")


@dataclass(frozen=True)
class Argument:
    name: str
    is_pointer: bool | None  # None for a type whose name does not say
    declaration: str = ""


@dataclass(frozen=True)
class SourceKernel:
    name: str
    qualified: str
    node: Node
    line: int
    arguments: tuple[Argument, ...]
    is_template: bool
    guess: str | None  # for a template whose open parameters are all types: its instance for float


@dataclass(frozen=True)
class SourceLaunch:
    function: str
    template_arguments: str
    spec: LaunchSpec


def head_of(function: Node) -> str:
    """A definition's text up to its body."""
    body = part(function, "body")
    return (function.text or b"")[: body.start_byte - function.start_byte if body else None].decode(errors="replace")


def find_kernels(source: Source) -> list[SourceKernel]:
    marks = ["__global__", *(name for name, value in source.macros.items() if "__global__" in value)]
    kernels = []
    for node in descendants(source.root, "function_definition"):
        declarators = [
            d
            for d in descendants(node, "function_declarator")
            if d.start_byte < node.start_byte + len(head_of(node).encode())
        ]
        if not declarators or not any(re.search(rf"\b{mark}\b", head_of(node)) for mark in marks):
            continue
        declarator = next((d for d in declarators if not declared_name(d).startswith("__")), declarators[0])
        name = declared_name(declarator)
        scopes = [text_of(part(scope, "name")) for scope in ancestors(node) if scope.type == "namespace_definition"]
        qualified = "::".join([*filter(None, reversed(scopes)), name])
        template = (
            part(node.parent, "parameters") if node.parent and node.parent.type == "template_declaration" else None
        )
        open_parameters = [one for one in items(template) if not one.type.startswith("optional")]
        guessable = items(template) and all(one.type == "type_parameter_declaration" for one in open_parameters)
        guess = f"{qualified}<{', '.join(['float'] * len(open_parameters))}>" if guessable else None
        arguments = tuple(_argument(one) for one in items(part(declarator, "parameters")) if text_of(one) != "void")
        kernels.append(SourceKernel(name, qualified, node, line_of(node), arguments, bool(items(template)), guess))
    return kernels


def _argument(node: Node) -> Argument:
    text = text_of(node)
    is_pointer = True if re.search(r"[*\[]", text) else False if _NUMBER_TYPE.search(text) else None
    return Argument(declared_name(part(node, "declarator")), is_pointer, text)


def find_launches(source: Source, kernels: Mapping[str, SourceKernel]) -> list[SourceLaunch]:
    launches = []
    for chevrons in descendants(source.root, "kernel_call_syntax"):
        call = chevrons.parent
        callee = part(call, "function")
        name = text_of(callee).partition("<")[0].rpartition("::")[2].strip()
        if not callee or name not in kernels:
            continue
        grid, block, shared, *_ = [*items(chevrons), None, None, None]
        given = zip(kernels[name].arguments, items(part(call, "arguments")), strict=False)
        values = {argument.name: source.integer(node, chevrons) for argument, node in given if not argument.is_pointer}
        spec = LaunchSpec(
            f"line {line_of(chevrons)}",
            source.shape(grid, chevrons),
            source.shape(block, chevrons),
            source.integer(shared, chevrons) if shared else 0,
            {name: value for name, value in values.items() if value is not None},
        )
        launches.append(SourceLaunch(name, _template_arguments(source, callee), spec))
    return launches


def _template_arguments(source: Source, callee: Node) -> str:
    """With constants of the host function filled in, since that function is not compiled."""
    listed = next(descendants(callee, "template_argument_list"), None)
    values = [(source.integer(part(one, "type") or one, callee), text_of(one)) for one in items(listed)]
    return f"<{', '.join(text if value is None else str(value) for value, text in values)}>" if listed else ""
