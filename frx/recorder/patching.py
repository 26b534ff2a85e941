"""Put wrappers around a library's functions, where dynamo does not see them."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

Function = Callable[..., Any]


def release_of(version: str) -> tuple[int, ...]:
    """Return the major and minor number. Comparing torch's own version object would import packages."""
    return tuple(map(int, version.split(".")[:2]))


def replace(root: Any, path: str, make: Callable[[Function], Function]) -> None:
    """Put `make(original)` in the place of the function at a dotted path, if this version of the library has it."""
    *owners, name = path.split(".")
    with contextlib.suppress(AttributeError):
        owner = functools.reduce(getattr, owners, root)
        original = getattr(owner, name)
        setattr(owner, name, functools.wraps(original)(make(original)))


def replace_inside_decorator(function: Any, make: Callable[[Function], Function]) -> None:
    """Wrap what a decorated function calls. The function itself stays the same object, under all its names."""
    inner = getattr(function, "__wrapped__", None)
    for cell in getattr(function, "__closure__", None) or ():
        if inner is not None and cell.cell_contents is inner:
            cell.cell_contents = functools.wraps(inner)(make(inner))


def hide_from_dynamo(eval_frame: Any) -> None:
    """Have dynamo skip the recorder's code.

    After a graph break it would compile those frames too, and count them against its limits.
    """

    def hide(code: CodeType) -> None:
        eval_frame.skip_code(code)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                hide(constant)

    for member in _own_members():
        function = member.fget if isinstance(member, property) else member
        while isinstance(function, FunctionType):
            hide(function.__code__)
            function = getattr(function, "__wrapped__", None)


def _own_members() -> Iterator[Any]:
    """Yield the recorder's functions, and the members of its classes."""
    prefix = f"{__package__}."
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(prefix)]
    for module in modules:
        for value in list(vars(module).values()):
            if isinstance(value, type) and value.__module__.startswith(prefix):
                yield from vars(value).values()
            elif isinstance(value, FunctionType) and value.__module__.startswith(prefix):
                yield value
