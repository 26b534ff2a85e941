"""frx: the cause of a slow GPU kernel or job, the line, the time a fix can win, and the proof."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from frx.errors import FrxError
from frx.version import __version__

if TYPE_CHECKING:
    from frx import api
    from frx.api import analyze, facts
    from frx.sdk import flush, init, instrument_dataloader, phase, shutdown, step_context, time_region

__all__ = [
    "FrxError",
    "__version__",
    "analyze",
    "api",
    "facts",
    "flush",
    "init",
    "instrument_dataloader",
    "phase",
    "shutdown",
    "step_context",
    "time_region",
]


def __getattr__(name: str) -> Any:
    """Importing frx stays light: numpy and the rest load on first use."""
    if name == "api":
        return import_module("frx.api")
    if name not in __all__:
        raise AttributeError(f"module 'frx' has no attribute {name!r}")
    module = import_module("frx.api" if name in ("analyze", "facts") else "frx.sdk")
    globals()[name] = getattr(module, name)
    return globals()[name]
