"""Make an ordinary .cu file fit for NVRTC: host code becomes spaces, so that every line keeps its number."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tree_sitter import Node

from frx.sources.code.source.tree import (
    SourceFile,
    child,
    children,
    descendants,
    head_of,
    line_of,
    template_of,
    text_of,
)
from frx.sources.code.text import read_code
from frx.sources.stream import open_stream

# The toolkit's headers that compile without a host compiler.
_DEVICE_HEADER = re.compile(
    r"cuda_(fp16|bf16|fp8|fp6|fp4|pipeline|pipeline_primitives|awbarrier)\.h|mma\.h|math_constants\.h|cuComplex\.h"
    r"|curand_kernel\.h|cooperative_groups(\.h|/.*)|(cuda|cub)/.*"
)
_SYSTEM_PREFIXES = ("cuda", "device_", "std")
_CONTAINERS = re.compile("namespace_definition|linkage_specification|declaration_list|preproc_(if|el).*|ERROR")
_DEFINE = re.compile(r"#\s*+define\s++(\w++)(.*)")
_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__")
_MOST_HEADERS = 500
_DEEPEST_INCLUDE = 200  # as in gcc


class DeviceOnly:
    """A file and the user's headers that it includes. Each has as its key the name under which NVRTC sees it."""

    def __init__(self, main: SourceFile, folders: Sequence[Path]) -> None:
        self.main = main
        self.sources: dict[str, SourceFile] = {}
        self.missing: list[str] = []  # headers of the user's that were not found
        self._folders = folders
        self._edited: dict[str, bytearray] = {}
        self._macros_using: dict[str, set[str]] = defaultdict(set)  # by a word of their values
        self._add(main.name, main, depth=0)

    @property
    def macros(self) -> dict[str, str]:
        return {name: text for source in self.sources.values() for name, text in source.macros.items()}

    def texts(self) -> dict[str, str]:
        """Return the code for NVRTC, by key."""
        return {key: data.decode(errors="replace") for key, data in self._edited.items()}

    def drop_host_declaration(self, key: str, line: int) -> bool:
        """Blank what the compiler stumbled over, if it is no device code: a global of a host type, say."""
        if key not in self.sources:
            return False
        for node in _top_level(self.sources[key].root):
            if _covers(node, line) and self._edited[key][node.start_byte : node.end_byte].strip().strip(b";"):
                is_device_code = not self._device_words().isdisjoint(_words(text_of(node)))
                if is_device_code or node.type.startswith("preproc") or "static_assert" in node.type:
                    return False
                self._blank(key, node)
                return True
        return False

    def _add(self, key: str, source: SourceFile, depth: int) -> None:
        self.sources[key] = source
        self._edited[key] = bytearray(source.data)
        for name, value in _DEFINE.findall(source.text):
            for word in _words(value):
                self._macros_using[word].add(name)
        for node in descendants(source.root, "preproc_include"):
            self._include(key, node, depth + 1)
        device_words = self._device_words()
        for node in descendants(source.root, "function_definition"):
            if _is_host_function(node, device_words):
                self._blank(key, template_of(node) or node)

    def _include(self, key: str, directive: Node, depth: int) -> None:
        """Add the header that a directive names, or blank the directive if NVRTC cannot have that header."""
        written = text_of(child(directive, "path"))
        name = written[1:-1]
        # NVRTC copies a quote in a header's name into the PTX as it is, and then cannot assemble that PTX.
        header_key = name.replace('"', "'")
        if header_key != name:
            span = slice(directive.start_byte, directive.end_byte)
            self._edited[key][span] = self._edited[key][span].replace(name.encode(), header_key.encode())
        if _DEVICE_HEADER.fullmatch(name) or header_key in self.sources:
            return
        is_quoted = written.startswith('"')
        beside = [Path(self.sources[key].name).parent] if is_quoted else []
        path = _find_file(name, [*beside, *self._folders])
        has_room = len(self.sources) < _MOST_HEADERS and depth <= _DEEPEST_INCLUDE
        if path and has_room and not (path.parent / "cuda_runtime.h").exists():
            self._add(header_key, _read_header(path), depth)
            return
        self._blank(key, directive)
        if is_quoted and not name.startswith(_SYSTEM_PREFIXES):
            self.missing.append(name)

    def _device_words(self) -> set[str]:
        """Return the words that mark device code: CUDA's own, a macro for one, and a macro for such a macro."""
        words = set(_DEVICE_WORDS)
        pending = list(words)
        while pending:
            macros = self._macros_using[pending.pop()] - words
            words |= macros
            pending += macros
        return words

    def _blank(self, key: str, node: Node) -> None:
        data = self._edited[key]
        span = slice(node.start_byte, node.end_byte)
        data[span] = re.sub(rb"[^\n]", b" ", data[span])


def _find_file(name: str, folders: Sequence[Path]) -> Path | None:
    for folder in folders:
        with contextlib.suppress(OSError):  # a name that is too long, or a folder that may not be read
            if (folder / name).is_file():
                return folder / name
    return None


def _read_header(path: Path) -> SourceFile:
    if path.stat().st_size == 0:  # an empty input is refused, but an empty header is valid
        return SourceFile(str(path), "")
    with open_stream(path) as stream:
        return SourceFile(str(path), read_code(stream))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _is_host_function(function: Node, device_words: set[str]) -> bool:
    if function.parent and function.parent.type == "compound_statement":  # a macro that the parser took for one
        return False
    head = head_of(function)
    is_defaulted_or_deleted = "= de" in head
    return device_words.isdisjoint(_words(head)) and "constexpr" not in head and not is_defaulted_or_deleted


def _covers(node: Node, line: int) -> bool:
    end_row, end_column = node.end_point
    last_line = end_row + 1 if end_column else end_row
    return line_of(node) <= line <= last_line


def _top_level(root: Node) -> Iterator[Node]:
    """Yield the declarations that are in no function or class."""
    pending = children(root)[::-1]
    while pending:
        node = pending.pop()
        if _CONTAINERS.fullmatch(node.type):
            pending += reversed(children(node))
        else:
            yield node
