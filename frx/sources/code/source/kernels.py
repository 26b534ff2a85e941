"""The kernels that a file defines, and how its host code launches them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tree_sitter import Node

from frx.sources.code.launch import LaunchSpec
from frx.sources.code.source.constants import constant_integer, constant_shape
from frx.sources.code.source.tree import (
    SourceFile,
    ancestors,
    child,
    children,
    declared_name,
    descendants,
    head_of,
    line_of,
    template_of,
    text_of,
)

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


def find_kernels(source: SourceFile) -> list[SourceKernel]:
    marks = {"__global__", *(name for name, value in source.macros.items() if "__global__" in value)}
    kernels = []
    for function in descendants(source.root, "function_definition"):
        is_marked = not marks.isdisjoint(re.findall(r"\w+", head_of(function)))
        if is_marked and (declarator := _declarator(function)):
            kernels.append(_kernel(function, declarator))
    return kernels


def find_launches(source: SourceFile, kernels: Mapping[str, SourceKernel]) -> list[SourceLaunch]:
    launches = []
    for chevrons in descendants(source.root, "kernel_call_syntax"):
        callee = child(chevrons.parent, "function")
        name = text_of(callee).partition("<")[0].rpartition("::")[2].strip()
        if callee and name in kernels:
            spec = _launch_spec(source, chevrons, kernels[name])
            launches.append(SourceLaunch(name, _template_arguments(source, callee), spec))
    return launches


def _declarator(function: Node) -> Node | None:
    """Return a function's name and parameters. An attribute such as __launch_bounds__(256) parses as those too."""
    body = child(function, "body")
    end = body.start_byte if body else function.end_byte
    declarators = [one for one in descendants(function, "function_declarator") if one.start_byte < end]
    if not declarators:
        return None
    return next((one for one in declarators if not declared_name(one).startswith("__")), declarators[0])


def _kernel(function: Node, declarator: Node) -> SourceKernel:
    name = declared_name(declarator)
    namespaces = [text_of(child(one, "name")) for one in ancestors(function) if one.type == "namespace_definition"]
    qualified = "::".join([*filter(None, reversed(namespaces)), name])
    parameters = children(child(declarator, "parameters"))
    arguments = tuple(_argument(one) for one in parameters if text_of(one) != "void")
    template_parameters = children(child(template_of(function), "parameters"))
    guess = _float_instance(qualified, template_parameters) if template_parameters else None
    return SourceKernel(name, qualified, function, line_of(function), arguments, bool(template_parameters), guess)


def _float_instance(name: str, template_parameters: list[Node]) -> str | None:
    without_default = [one for one in template_parameters if not one.type.startswith("optional")]
    if any(one.type != "type_parameter_declaration" for one in without_default):
        return None
    return f"{name}<{', '.join(['float'] * len(without_default))}>"


def _argument(node: Node) -> Argument:
    text = text_of(node)
    is_pointer = None
    if "*" in text or "[" in text:
        is_pointer = True
    elif _NUMBER_TYPE.search(text):
        is_pointer = False
    return Argument(declared_name(child(node, "declarator")), is_pointer, text)


def _launch_spec(source: SourceFile, chevrons: Node, kernel: SourceKernel) -> LaunchSpec:
    grid, block, shared, *_ = [*children(chevrons), None, None, None]
    scalars = {}
    for argument, given in zip(kernel.arguments, children(child(chevrons.parent, "arguments")), strict=False):
        if not argument.is_pointer and (value := constant_integer(source, given, chevrons)) is not None:
            scalars[argument.name] = value
    return LaunchSpec(
        f"line {line_of(chevrons)}",
        constant_shape(source, grid, chevrons),
        constant_shape(source, block, chevrons),
        constant_integer(source, shared, chevrons) if shared else 0,
        scalars,
    )


def _template_arguments(source: SourceFile, callee: Node) -> str:
    """Return them with the host function's constants filled in, since that function is not compiled."""
    argument_list = next(descendants(callee, "template_argument_list"), None)
    if not argument_list:
        return ""
    arguments = []
    for argument in children(argument_list):
        value = constant_integer(source, child(argument, "type") or argument, callee)
        arguments.append(text_of(argument) if value is None else str(value))
    return f"<{', '.join(arguments)}>"
