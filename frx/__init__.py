"""frx: the cause of a slow GPU kernel or job, the line, the time a fix can win, and the proof."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from frx.errors import FrxError
from frx.version import __version__

if TYPE_CHECKING:
    from frx.api import analyze, facts

__all__ = ["FrxError", "__version__", "analyze", "facts"]


def __getattr__(name: str) -> Any:
    """Importing frx stays light: numpy and the rest load on first use."""
    if name in __all__:
        from frx import api

        return getattr(api, name)
    raise AttributeError(f"module 'frx' has no attribute {name!r}")
