"""Find the figures of an answer that are not in the evidence that the model was given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_TIMES |= {"second": 1.0, "millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9}
# Each spelling's kind and size.
_UNITS = {name + end: ("time", size) for name, size in _TIMES.items() for end in ("", "s" * (len(name) > 2))}
_UNITS |= dict.fromkeys(("%", "percent"), ("share", 1.0)) | dict.fromkeys(("x", "×", "times"), ("factor", 1.0))  # noqa: RUF001
_UNITS |= {
    prefix + name: (kind, size)
    for prefix, size in _PREFIXES.items()
    for kind, names in {"bytes": ["b"], "rate": ["b/s"], "hz": ["hz"], "flops": ["flop/s", "flops"]}.items()
    for name in names
}
_FIGURE = re.compile(
    r"(?<![\w.])((?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.(\d{1,30}))?)"
    rf"(?:( ?)({'|'.join(sorted(map(re.escape, _UNITS), key=len, reverse=True))}))?(?!\w|\.\d)",
    re.IGNORECASE,
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_SMALL = 10  # a count up to this is a word of the sentence, or the number of a list item


@dataclass(frozen=True)
class _Figure:
    text: str
    kind: str | None
    value: float
    rounding: float


def _figures(text: str) -> Iterator[_Figure]:
    code = [found.span() for found in _CODE.finditer(text)]
    for found in _FIGURE.finditer(text):
        kind, size = _UNITS.get((found[4] or "").lower(), (None, 1.0))
        is_code = any(start <= found.start() < end for start, end in code)
        if is_code and (not kind or (found[3] and kind in ("share", "factor"))):  # a constant, or 32 % n
            kind = "code"
        yield _Figure(
            found[0], kind, float(found[1].replace(",", "")) * size, 0.5001 * size / 10 ** len(found[2] or "")
        )


def unsupported_figures(answer: str, evidence: str) -> list[str]:
    """One of its kind that rounds to it, in any unit, supports a figure. It may still be used wrongly."""
    known = list(_figures(evidence))

    def is_supported(figure: _Figure) -> bool:
        if figure.kind == "code" or (not figure.kind and figure.value <= _SMALL and "." not in figure.text):
            return True
        rounding = min(figure.rounding, 0.1 * figure.value)
        return any(figure.kind in (None, one.kind) and abs(figure.value - one.value) <= rounding for one in known)

    return list(dict.fromkeys(figure.text for figure in _figures(answer) if not is_supported(figure)))
