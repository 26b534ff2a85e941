"""ncu's units, converted once: to seconds, bytes, hertz and ratios from 0 to 1."""

from __future__ import annotations

import re

_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_SECONDS = {
    spelling: scale
    for prefix, scale in {"n": 1e-9, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "m": 1e-3, "": 1.0}.items()
    for spelling in (f"{prefix}s", f"{prefix}sec", f"{prefix}second", f"{prefix}seconds")
}
_SCALED = re.compile(r"([kmgtp]?)(bytes?|b|hz)")
_PERCENT_NAME = re.compile(r"[._]pct(_|$)|\[%\]")


def unit_scale(unit: str, name: str, wanted: str) -> float | None:
    """Return what turns a value in `unit` into the unit of a fact, or None if they measure different things."""
    top, _, bottom = unit.strip().lower().removeprefix("-").partition("/")
    if top == "%" or (not top and _PERCENT_NAME.search(name)):
        return 0.01 if wanted == "ratio" else None
    if top in _SECONDS:
        return _SECONDS[top] if wanted == "s" and not bottom else None
    scaled = _SCALED.fullmatch(top)
    scale = _PREFIXES[scaled[1]] if scaled else 1.0
    base = scaled[2] if scaled else top
    if base == "hz":
        return scale if wanted == "hz" else None
    if bottom in _SECONDS:
        rate = "bytes/s" if scaled else "hz"
        return scale / _SECONDS[bottom] if wanted == rate else None
    if wanted == "bytes":
        return scale if scaled else None
    if wanted == "ratio":
        return None if top else 1.0
    # A count may carry a prefix: ncu gives its excess sectors in "Kbyte".
    return None if wanted in ("s", "hz", "bytes/s") else scale
