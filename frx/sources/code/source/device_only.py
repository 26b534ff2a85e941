"""Make an ordinary .cu file fit for NVRTC: host code becomes spaces, so that every line keeps its number."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tree_sitter import Node

from frx.sources.code.source.kernels import head_of
from frx.sources.code.source.tree import Source, descendants, part, text_of

# The toolkit's headers that compile without a host compiler.
_DEVICE_HEADER = re.compile(
    r"cuda_(fp16|bf16|fp8|fp6|fp4|pipeline|pipeline_primitives|awbarrier)\.h|mma\.h|math_constants\.h|cuComplex\.h"
    r"|curand_kernel\.h|cooperative_groups(\.h|/.*)|(cuda|cub)/.*"
)
_CONTAINERS = re.compile("namespace_definition|linkage_specification|declaration_list|preproc_(if|el).*|ERROR")
_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__")
_MOST_HEADERS = 500
_MATH = (
    "sqrt exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh erf "
    "fabs abs floor ceil round trunc fmod fmin fmax fma min max isnan isinf isfinite copysign hypot "
    "size_t ptrdiff_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"
)
PRELUDE = f"""
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef unsigned long long uintptr_t;
typedef unsigned uint; typedef unsigned short ushort; typedef unsigned long ulong;
#define INFINITY ((float)(1e300 * 1e300))
#define NAN (INFINITY * 0.0f)
#define HUGE_VALF INFINITY
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
namespace std {{ {" ".join(f"using ::{name};" for name in _MATH.split())} }}
"""


@dataclass
class DeviceOnly:
    """A file and the user's headers that it includes, by the name under which each is included."""

    main: Source
    folders: Sequence[Path]
    sources: dict[str, Source] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    _blanked: dict[str, bytearray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._add(self.main.name, self.main)

    @property
    def macros(self) -> dict[str, str]:
        return {name: text for source in self.sources.values() for name, text in source.macros.items()}

    def texts(self) -> dict[str, str]:
        return {key: data.decode(errors="replace") for key, data in self._blanked.items()}

    def _add(self, key: str, source: Source) -> None:
        self.sources[key], self._blanked[key] = source, bytearray(source.data)
        for node in descendants(source.root, "preproc_include"):
            self._include(key, node)
        for node in descendants(source.root, "function_definition"):
            head = head_of(node)
            nested = node.parent and node.parent.type == "compound_statement"  # a macro that the parser took for one
            if not nested and not self._is_device(head) and "constexpr" not in head and "= de" not in head:
                self._blank(key, node.parent if node.parent and node.parent.type == "template_declaration" else node)

    def _include(self, key: str, node: Node) -> None:
        written = text_of(part(node, "path"))
        name = written[1:-1]
        if _DEVICE_HEADER.fullmatch(name) or name in self.sources:
            return
        beside = [Path(self.sources[key].name).parent] if written.startswith('"') else []
        path = next((folder / name for folder in (*beside, *self.folders) if (folder / name).is_file()), None)
        if path and len(self.sources) < _MOST_HEADERS and not (path.parent / "cuda_runtime.h").exists():
            self._add(name, Source(str(path), path.read_text(encoding="utf-8-sig", errors="replace")))
            return
        self._blank(key, node)
        if beside and not re.match(r"cuda|device_|std", name):
            self.missing.append(name)

    def _is_device(self, text: str) -> bool:
        words = set(_DEVICE_WORDS)
        for _ in range(2):  # a macro for __device__, and a macro for that
            for source in self.sources.values():
                definitions = re.findall(r"#\s*define\s+(\w+)(.*)", source.text)
                words |= {name for name, value in definitions if words & {*re.findall(r"\w+", value)}}
        return bool(words & {*re.findall(r"\w+", text)})

    def _blank(self, key: str, node: Node) -> None:
        data = self._blanked[key]
        span = slice(node.start_byte, node.end_byte)
        data[span] = re.sub(rb"[^\n]", b" ", data[span])

    def drop_host_declaration(self, key: str, line: int) -> bool:
        """Blank what the compiler stumbled over, if it is no device code: a global of a host type, say."""
        for node in _top_level(self.sources[key].root) if key in self.sources else ():
            still_there = self._blanked[key][node.start_byte : node.end_byte].strip()
            if node.start_point[0] < line <= node.end_point[0] + bool(node.end_point[1]) and still_there.strip(b";"):
                if self._is_device(text_of(node)) or node.type.startswith("preproc") or "static_assert" in node.type:
                    return False
                self._blank(key, node)
                return True
        return False


def _top_level(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if _CONTAINERS.fullmatch(child.type):
            yield from _top_level(child)
        elif child.type != "comment":
            yield child
