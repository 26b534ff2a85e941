"""Find the figures of an answer that are not in the evidence that the model was given."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class _Unit(NamedTuple):
    kind: str | None
    size: float


_NO_UNIT = _Unit(None, 1.0)
_TIME_SYMBOLS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_TIME_WORDS = {"second": 1.0, "millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9}
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_PREFIXED_KINDS = {"b": "bytes", "b/s": "rate", "hz": "hz", "flop/s": "flops", "flops": "flops"}
# By their spellings, in lower case.
_UNITS = {
    **{symbol: _Unit("time", size) for symbol, size in _TIME_SYMBOLS.items()},
    **{word + plural: _Unit("time", size) for word, size in _TIME_WORDS.items() for plural in ("", "s")},
    **dict.fromkeys(("%", "percent"), _Unit("share", 1.0)),
    **dict.fromkeys(("x", "×", "times"), _Unit("factor", 1.0)),  # noqa: RUF001
    **{
        prefix + symbol: _Unit(kind, size)
        for prefix, size in _PREFIXES.items()
        for symbol, kind in _PREFIXED_KINDS.items()
    },
}
_ANY_UNIT = "|".join(sorted(map(re.escape, _UNITS), key=len, reverse=True))
_FIGURE = re.compile(
    r"(?<![\w.])(?P<number>(?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.(?P<decimals>\d{1,30}))?)"
    rf"(?:(?P<space> ?)(?P<unit>{_ANY_UNIT}))?(?!\w|\.\d)",
    re.IGNORECASE,
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_SMALL = 10  # a count up to this is a word of the sentence, or the number of a list item
_MOST_ROUNDING = 0.1  # of a figure's value


@dataclass(frozen=True)
class _Figure:
    text: str
    kind: str | None  # None without a unit
    value: float
    rounding: float  # half of its last digit

    @property
    def needs_support(self) -> bool:
        is_small_count = not self.kind and self.value <= _SMALL and "." not in self.text
        return self.kind != "code" and not is_small_count


def unsupported_figures(answer: str, evidence: str) -> list[str]:
    """Return the answer's figures that no figure of the evidence rounds to, in any unit of their kind.

    A figure that is supported may still be used wrongly.
    """
    known: dict[str | None, list[float]] = defaultdict(list)
    for figure in sorted(_figures(evidence), key=lambda figure: figure.value):
        for kind in {figure.kind, None}:  # any figure can support one that has no unit
            known[kind].append(figure.value)
    claims = (figure for figure in _figures(answer) if figure.needs_support)
    return list(dict.fromkeys(figure.text for figure in claims if not _is_among(figure, known[figure.kind])))


def _is_among(figure: _Figure, sorted_values: Sequence[float]) -> bool:
    rounding = min(figure.rounding, _MOST_ROUNDING * figure.value)
    at = bisect_left(sorted_values, figure.value)
    neighbours = sorted_values[max(at - 1, 0) : at + 1]
    return any(abs(figure.value - value) <= rounding for value in neighbours)


def _figures(text: str) -> Iterator[_Figure]:
    code_edges = [edge for code in _CODE.finditer(text) for edge in code.span()]
    for found in _FIGURE.finditer(text):
        kind, size = _UNITS.get((found["unit"] or "").lower(), _NO_UNIT)
        is_in_code = bisect_right(code_edges, found.start()) % 2 == 1
        is_operand = found["space"] and kind in ("share", "factor")  # as in 32 % n
        if is_in_code and (not kind or is_operand):
            kind = "code"
        value = float(found["number"].replace(",", "")) * size
        yield _Figure(found[0], kind, value, 0.5001 * size / 10 ** len(found["decimals"] or ""))
