"""Put wrappers around a library's functions, where dynamo does not see them."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

Function = Callable[..., Any]


def release_of(version: str) -> tuple[int, ...]:
    """Return the major and minor number. Comparing torch's own version object would import packages."""
    return tuple(map(int, version.split(".")[:2]))


def replace(root: Any, path: str, make: Callable[[Function], Function]) -> None:
    """What this version of the library lacks is passed over."""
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
    """After a graph break, dynamo would compile the recorder's own frames, and count them against its limits."""

    def hide(code: CodeType) -> None:
        eval_frame.skip_code(code)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                hide(constant)

    modules = [module for name, module in list(sys.modules.items()) if name.startswith(f"{__package__}.")]
    for value in (value for module in modules for value in list(vars(module).values())):
        if isinstance(value, (type, FunctionType)) and value.__module__.startswith(f"{__package__}."):
            for member in vars(value).values() if isinstance(value, type) else [value]:
                member = member.fget if isinstance(member, property) else member
                while isinstance(member, FunctionType):
                    hide(member.__code__)
                    member = getattr(member, "__wrapped__", None)
