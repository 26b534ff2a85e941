"""Look at the workload's tensors without its modes, subclasses or tracers noticing."""

from __future__ import annotations

import sys
from collections import UserDict
from typing import Any

_MOST_TENSORS = 8
_DEEPEST = 3


def are_real() -> bool:
    """Return whether tensors hold values now. Under a tracer or a transform, reading one would change the graph."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    native = torch._C
    return not (
        native._len_torch_dispatch_stack() or native._get_tracing_state() or native._are_functorch_transforms_active()
    )


def unobserved() -> Any:
    """Return a context in which no `__torch_function__` is called."""
    return sys.modules["torch"]._C.DisableTorchFunction()


def find_in(value: Any, depth: int = _DEEPEST) -> list[Any]:
    """Return the first tensors of a batch. Only plain containers are opened, so none of the user's code runs."""
    kind = type(value)
    if issubclass(kind, sys.modules["torch"].Tensor):
        return [value]
    if not depth:
        return []
    if issubclass(kind, tuple):
        items = tuple.__iter__(value)
    elif issubclass(kind, list):
        items = list.__iter__(value)
    elif issubclass(kind, dict):
        items = iter(dict.values(value))
    elif UserDict in kind.__mro__:  # as tokenizers return
        return find_in(vars(value).get("data"), depth)
    else:
        return []
    found = []
    for _, item in zip(range(_MOST_TENSORS), items):
        found += find_in(item, depth - 1)
    return found[:_MOST_TENSORS]


def is_plain(tensor: Any) -> bool:
    """Return whether a tensor has storage of its own, and is no wrapper whose operators run in Python."""
    plain = sys.modules["torch"].Tensor
    return type(tensor) is plain or type(tensor).__torch_dispatch__ is plain.__torch_dispatch__


def shapes_of(tensors: list[Any]) -> list[tuple[int, ...]]:
    size = sys.modules["torch"].Tensor.size
    return [tuple(size(tensor)) for tensor in tensors if is_plain(tensor) and not tensor.is_nested]


def read_number(tensor: Any) -> float | None:
    """Return the value of a tensor of one element in the host's memory."""
    if not are_real():
        return None
    with unobserved():
        return as_float(tensor.item())


def as_float(value: Any) -> float | None:
    return None if isinstance(value, complex) else float(value)
