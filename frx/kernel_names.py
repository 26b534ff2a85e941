"""Kernel names: demangled, and cut down to the function's own name."""

from __future__ import annotations

import contextlib
import ctypes
import re
from collections.abc import Sequence
from functools import cache, lru_cache

_TOKEN = re.compile(r"[<(\[]|[>)\]]|[^<>()\[\]]+")
_MANGLED = re.compile(r"_Z(N?)L?([0-9]\w++)")
_LENGTH = re.compile(r"[0-9]{1,4}")
_TEMPLATE = re.compile(r"(?<![\w$.])([\w$.]++)<")
_SPELLING = re.compile(r"\([\w :]++\)|(?<=\d)[ul]++\b|\s")  # casts, suffixes and spaces


@cache
def _cxx_runtime() -> ctypes.CDLL | None:
    for name in ("libstdc++.so.6", "libc++abi.dylib"):
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(name)
            library["__cxa_demangle"], library["free"]
            return library
    return None


@lru_cache(maxsize=4096)
def demangled(name: str) -> str:
    """Demangle a name with the system's C++ runtime. Without one, and for any other name, return it as it is."""
    library = _cxx_runtime() if re.fullmatch(r"_Z[\w$]{1,2000}", name, re.ASCII) else None
    if not library:
        return name
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    text = ctypes.c_void_p(demangle(name.encode(), None, None, None))
    if not text:
        return name
    try:
        return re.sub(r"(?<=[\w>])\*", " *", ctypes.string_at(text).decode(errors="replace"))  # as ncu writes pointers
    finally:
        library["free"](text)


@lru_cache(maxsize=4096)
def function_name(kernel: str) -> str:
    """Return `fill` for `void at::native::fill<4, float>(int, T2)`. A name that is no signature stays whole."""
    if mangled := _MANGLED.fullmatch(kernel):
        return _last_identifier(mangled[2], nested=bool(mangled[1])) or kernel
    depth = 0
    outside = []
    for token in _TOKEN.findall(re.sub("<?unnamed>::", "", kernel)):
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
    """Return the last of the identifiers, each after its length, with which a mangled name starts."""
    name = ""
    end = 0
    while (length := _LENGTH.match(encoded, end)) and (nested or not name):
        end = length.end() + int(length[0])
        name = encoded[length.end() : end]
    return name


def template_arguments(kernel: str) -> tuple[str, ...]:
    """Return them in one spelling, whether ncu or a demangler wrote them: `(int)32`, `32u` and `32` are one."""
    instance, has_parameters, _ = kernel.partition(">(")
    if not has_parameters:
        instance = kernel.rpartition(">")[0]
    name = function_name(kernel)
    opening = next((found for found in _TEMPLATE.finditer(instance) if found[1] == name), None)
    text = _SPELLING.sub("", instance[opening.end() :]) if opening else ""
    return tuple(filter(None, text.replace("true", "1").replace("false", "0").split(",")))


def same_kernel(kernel: str, candidates: Sequence[str]) -> list[int]:
    """Return the candidates that may be this kernel. Function, template arguments and parameters narrow them."""

    def parameters(name: str) -> list[str]:
        return sorted(re.findall(r"\w+|\*", name.rpartition("(")[2]))

    arguments = template_arguments(kernel)
    fitting = [at for at, name in enumerate(candidates) if function_name(name) == function_name(kernel)]
    fitting = [at for at in fitting if not arguments or template_arguments(candidates[at]) in ((), arguments)]
    exact = [at for at in fitting if candidates[at] == kernel]
    return exact or [at for at in fitting if parameters(candidates[at]) == parameters(kernel)] or fitting
