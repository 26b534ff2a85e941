"""PTX text as functions, instructions and source positions."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

Place = tuple[str | None, int]  # a source file and line, or None and a line of the PTX itself

_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_HEADER = re.compile(r"\.(entry|func)\s*(?:\(([^()]*)\))?\s*([\w$]+)\s*(?:\(([^()]*)\))?([^{};]*)([{;])")
_FILE = re.compile(r'\.file\s+(\d{1,9})\s+"((?:[^"\\\n]|\\.)*+)"')
_ESCAPE = re.compile(rb'\\([0-3][0-7][0-7]|["\\])')
_VARIABLE = re.compile(r"\.(shared|global|const|local)\b((?:\s+\.\w+(?:\s+\d+)?)+)\s+([\w$]+)((?:\s*\[\d*\])*)\s*[;=]")
_STATEMENT = re.compile(r"\s*(?:([{}])|\.loc\b([^\n]*)|([\w$]+)\s*:(?!:)|([^;]*);)")
_INSTRUCTION = re.compile(r"(?:@(!?)([%\w$]+)\s+)?([a-z][\w.:]*)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,\s][^,]*")
_NAME = re.compile(r"(?<![\w.])[%a-zA-Z_$][\w$]*(?:\.[xyz])?")
_TYPE = re.compile(r"(?:[subf]|bf|tf)(8|16|32|64|128)(x2)?|pred")
# These read their first operand, where others write it.
_NO_RESULT = {
    "st",
    "red",
    "bra",
    "brx",
    "ret",
    "exit",
    "trap",
    "call",
    "cp",
    "stmatrix",
    "prefetch",
    "sust",
    "nanosleep",
}


def bits_of(kind: str) -> int:
    found = _TYPE.fullmatch(kind)
    return int(found[1]) * (2 if found[2] else 1) if found and found[1] else 1


@dataclass(eq=False)
class Instruction:
    op: str
    modifiers: tuple[str, ...]
    operands: tuple[str, ...]
    place: Place
    guard: str | None = None
    negated: bool = False
    types: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    target: int | None = None  # of a branch, as an index into the function

    @property
    def kind(self) -> str:
        return self.types[-1] if self.types else "b32"

    @property
    def space(self) -> str | None:
        spaces = ("global", "shared", "local", "const", "param")
        return next((name for part in self.modifiers if (name := part.partition("::")[0]) in spaces), None)

    @property
    def addresses(self) -> list[str]:
        return [operand for operand in self.operands if operand.startswith("[")]


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    size: int
    align: int


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    size: int
    is_pointer: bool  # declared so; most pointers are not
    is_struct: bool


@dataclass(eq=False)
class Function:
    name: str
    is_kernel: bool
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    line: int
    block: tuple[int, ...] = ()  # from .reqntid or .maxntid
    exact_block: bool = False
    instructions: list[Instruction] = field(default_factory=list)


@dataclass(frozen=True)
class Module:
    target: str | None
    functions: dict[str, Function]
    variables: dict[str, Variable]
    unfinished: tuple[str, ...]  # functions whose text is cut off

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions.values() if function.is_kernel]


def names_in(operand: str) -> list[str]:
    return _NAME.findall(operand)


def parse_ptx(text: str, is_library: re.Pattern[str]) -> Module:
    """Code that was inlined from a file that `is_library` matches is placed at its caller's line."""
    text = _COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else "\n" * found[0].count("\n"), text)
    files = {int(number): _unescaped(name) for number, name in _FILE.findall(text) if not is_library.search(name)}
    functions, unfinished, end, line = {}, [], 0, 1
    while header := _HEADER.search(text, end):
        line += text.count("\n", end, header.end())
        end = header.end()
        if header[6] == "{":
            bounds = re.search(r"\.reqntid([\d,\s]+)", header[5]) or re.search(r"\.maxntid([\d,\s]+)", header[5])
            function = Function(
                header[3],
                header[1] == "entry",
                _parameters(header[4]),
                _parameters(header[2]),
                line - header[0].count("\n"),
                tuple(int(number[:9]) for number in re.findall(r"\d+", bounds[1]))[:3] if bounds else (),
                ".reqntid" in header[5],
            )
            end, line, whole = _body(function, text, end, line, files)
            if whole:
                functions[function.name] = function
            else:
                unfinished.append(function.name)
    target = re.search(r"\.target\s+(sm_\w+)", text)
    variables = {found[3]: _variable(found) for found in _VARIABLE.finditer(text)}
    return Module(target[1] if target else None, functions, variables, tuple(unfinished))


def _size(declaration: str, dimensions: str) -> tuple[str, int]:
    kind = next((word for word in re.findall(r"\.(\w+)", declaration) if _TYPE.fullmatch(word)), "b8")
    size = bits_of(kind) // 8
    for count in re.findall(r"\[(\d*)\]", dimensions):
        size *= int(count[:12] or 0)
    return kind, size


def _variable(found: re.Match[str]) -> Variable:
    align = re.search(r"\.align\s+([1-9]\d{0,5})", found[2])
    return Variable(found[3], found[1], min(_size(found[2], found[4])[1], 1 << 30), int(align[1]) if align else 4)


def _parameters(text: str | None) -> tuple[Parameter, ...]:
    declared = (
        re.fullmatch(r"(.*\s)([\w$%]+)\s*(\[\d*\])?", part.strip(), re.DOTALL) for part in (text or "").split(",")
    )
    return tuple(Parameter(d[2], *_size(d[1], d[3] or ""), ".ptr" in d[1], bool(d[3])) for d in declared if d)


def _body(function: Function, text: str, at: int, line: int, files: dict[int, str]) -> tuple[int, int, bool]:
    scopes, opened = [0], 0
    labels: dict[tuple[int, str], int] = {}
    branches: list[tuple[Instruction, tuple[int, ...]]] = []
    callers: dict[tuple[int, ...], Place | None] = {}
    place: Place | None = None
    while scopes and (found := _STATEMENT.match(text, at)):
        line, at = line + found[0].count("\n"), found.end()
        if found[1] == "{":
            scopes.append(opened := opened + 1)
        elif found[1]:
            scopes.pop()
        elif found[2] is not None:
            place = _place(found[2], files, callers) or place
        elif found[3]:
            labels[scopes[-1], found[3]] = len(function.instructions)
        elif instruction := _instruction(found[4], place or (None, line)):
            function.instructions.append(instruction)
            if instruction.op == "bra" and instruction.operands:
                branches.append((instruction, tuple(reversed(scopes))))
    for instruction, visible in branches:  # inline assembly repeats its labels, each in a scope of its own
        keys = ((scope, instruction.operands[0]) for scope in visible)
        instruction.target = next((labels[key] for key in keys if key in labels), None)
    return at, line, not scopes


def _place(text: str, files: dict[int, str], callers: dict[tuple[int, ...], Place | None]) -> Place | None:
    triples = [
        tuple(map(int, found)) for found in re.findall(r"(?:^|inlined_at)\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})", text)
    ]
    if not triples:
        return None
    own: list[Place | None] = [(files[t[0]], t[1]) if t[0] in files and t[1] else None for t in triples]
    callers[triples[0]] = own[0] or (own[1] or callers.get(triples[1]) if len(triples) > 1 else None)
    return callers[triples[0]]


def _instruction(text: str, place: Place) -> Instruction | None:
    found = _INSTRUCTION.fullmatch(text.strip())
    if not found:
        return None
    op, *modifiers = found[3].split(".")
    operands = tuple("".join(operand.split()) for operand in _OPERAND.findall(found[4]))
    is_barrier = op in ("bar", "barrier") and "red" not in modifiers
    has_result = bool(operands) and op not in _NO_RESULT and not is_barrier and not operands[0].startswith("[")
    reads = [name for operand in operands[has_result:] for name in names_in(operand)] + ([found[2]] if found[2] else [])
    types = tuple(part for part in modifiers if _TYPE.fullmatch(part))
    writes = tuple(names_in(operands[0])) if has_result else ()
    return Instruction(op, tuple(modifiers), operands, place, found[2], bool(found[1]), types, writes, tuple(reads))


def _unescaped(path: str) -> str:
    """The compiler writes a path's quotes and backslashes after a backslash, and its other UTF-8 bytes in octal."""
    raw = _ESCAPE.sub(lambda found: bytes([int(found[1], 8)]) if found[1].isdigit() else found[1], path.encode())
    return raw.decode(errors="replace")
