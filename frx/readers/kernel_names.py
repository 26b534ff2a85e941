"""The function's own name within a demangled kernel name."""

from __future__ import annotations

import re
from functools import lru_cache

_TOKEN = re.compile(r"[<(\[]|[>)\]]|[^<>()\[\]]+")
_MANGLED = re.compile(r"_Z(N?)L?([0-9]{1,4}\w+)")


@lru_cache(maxsize=4096)
def function_name(kernel: str) -> str:
    """`void at::native::fill<4, float>(int, T2)` gives `fill`. A name that is no signature stays whole."""
    if mangled := _MANGLED.fullmatch(kernel):
        return _last_identifier(mangled[2], nested=bool(mangled[1])) or kernel
    depth, outside = 0, []
    for token in _TOKEN.findall(kernel):
        if token in "<([":
            depth += 1
        elif token in ">)]":
            depth = max(depth - 1, 0)
        elif not depth:
            outside.append(token)
    words = "".join(outside).replace("::", " ").split()
    is_signature = words and re.fullmatch(r"[\w$.]+", words[-1]) and (len(words) == 1 or re.search(r"[(<:]", kernel))
    return words[-1] if is_signature else kernel


def _last_identifier(encoded: str, nested: bool) -> str:
    name = ""
    while (length := re.match(r"[0-9]{1,4}", encoded)) and (nested or not name):
        end = length.end() + int(length[0])
        name, encoded = encoded[length.end() : end], encoded[end:]
    return name
