"""Runs inside the workload's interpreter: Python 3.9 or later, the standard library, and torch once it is imported.

It is loaded by path, so its imports are relative. It never raises into the workload.
"""

from __future__ import annotations

import json
import os
from typing import Any

from .recorder import Recorder

active: Recorder | None = None
_hooked: Recorder | None = None


def start_from_environment() -> None:
    if scratch := os.environ.get("FRX_SCRATCH"):
        from .redirect import redirect_writes

        redirect_writes(scratch)
    with open(os.environ["FRX_RECORDER"], encoding="utf-8") as file:
        start(json.load(file))


def start(settings: dict[str, Any]) -> Recorder:
    """Hooks are installed once. A later start gives the same recorder new settings."""
    global active, _hooked
    if _hooked:
        _hooked.configure(settings)
    else:
        from .torch_hooks import hook_torch

        _hooked = Recorder(settings)
        hook_torch(_hooked)
        if "tune" in settings:
            from .overrides import Overrides

            _hooked.overrides = Overrides(_hooked)
        if settings.get("markers"):
            from .marking import mark_on_import

            mark_on_import(settings["markers"], _hooked)
    active = _hooked
    return active
