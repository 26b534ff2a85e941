"""Find a marker's place in a syntax tree, and wrap it. Whatever could change the program is refused."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

Marker = dict[str, Any]  # id, name; file or module; function, call, or start and end with first and last
Block = list[ast.stmt]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef)
_READ_THEIR_CALLER = ("super", "locals", "globals", "vars", "dir", "eval", "exec", "_getframe", "currentframe")
_FROM_BYTECODE = ("jit", "njit", "vectorize", "guvectorize", "cfunc")


class Refused(Exception):
    pass


def first_line(statement: ast.stmt) -> int:
    return min([statement.lineno, *(decorator.lineno for decorator in getattr(statement, "decorator_list", ()))])


def last_line(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


def blocks_of(node: ast.AST) -> Iterator[Block]:
    for _, value in ast.iter_fields(node):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            yield value
        elif isinstance(value, list):  # the arms of try and match
            yield from (arm.body for arm in value if isinstance(getattr(arm, "body", None), list))


def statements(node: ast.AST, scopes: tuple[Any, ...] = ()) -> Iterator[tuple[ast.stmt, Block, tuple[Any, ...]]]:
    """Outermost first, each with its block and the definitions around it."""
    for block in blocks_of(node):
        for statement in block:
            yield statement, block, scopes
            yield from statements(statement, (*scopes, statement) if isinstance(statement, _SCOPES) else scopes)


def is_prologue(statement: ast.stmt, block: Block) -> bool:
    """A docstring or a __future__ import, which count only where they stand."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return statement is block[0] and isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def locate(tree: ast.Module, lines: Sequence[str], marker: Marker) -> list[tuple[Block, list[Any]]]:
    """Runs of statements, each with its block; or calls, with no block."""
    if marker.get("start"):
        return [_range(tree, lines, marker)]
    wanted, found = marker["function"], list[tuple[Block, list[Any]]]()
    definitions = [(one, scopes) for one, _, scopes in statements(tree) if isinstance(one, FUNCTIONS)]
    names = [".".join(scope.name for scope in (*scopes, one)) for one, scopes in definitions]
    fitting = [name for name in names if name == wanted] or [name for name in names if name.endswith("." + wanted)]
    for (one, scopes), name in zip(definitions, names):
        if name in fitting:
            _check_decorators((*scopes, one))
            found += [_calls(one, marker["call"])] if marker.get("call") else [_movable(one.body, one.body)]
    if not fitting:
        import difflib

        close = difflib.get_close_matches(wanted, names, 1)
        raise Refused(f"there is no function {wanted}" + (f'; did you mean "{close[0]}"?' if close else ""))
    if not any(nodes for _, nodes in found):
        raise Refused(f"{wanted} does not call {marker['call']}" if marker.get("call") else f"{wanted} has no code")
    return [(block, nodes) for block, nodes in found if nodes]


def _movable(block: Block, run: Block) -> tuple[Block, Block]:
    return block, [statement for statement in run if not is_prologue(statement, block)]


def _calls(function: ast.AST, name: str) -> tuple[Block, list[Any]]:
    if name in _READ_THEIR_CALLER:
        raise Refused(f"{name}() looks at its caller, so it cannot be wrapped")
    calls = (node for part in function.body for node in ast.walk(part) if isinstance(node, ast.Call))  # type: ignore[attr-defined]
    return [], [call for call in calls if f".{ast.unparse(call.func)}".endswith("." + name)]


def _check_decorators(scopes: Sequence[Any]) -> None:
    for scope in scopes:
        for decorator in scope.decorator_list:
            name = ast.unparse(getattr(decorator, "func", decorator))
            if name.rpartition(".")[2] in _FROM_BYTECODE:
                raise Refused(f"{scope.name} is compiled by @{name}; mark the line that calls it")


def _range(tree: ast.Module, lines: Sequence[str], marker: Marker) -> tuple[Block, Block]:
    start, end = marker["start"], marker["end"]
    if end > len(lines):
        raise Refused(f"the file has only {len(lines)} lines")
    for number, expected in ((start, marker.get("first")), (end, marker.get("last"))):
        if expected is not None and expected.strip() != lines[number - 1].strip():
            raise Refused(f"it is stale: line {number} is {lines[number - 1].strip()!r}, not {expected.strip()!r}")
    code = [number for number in range(start, end + 1) if lines[number - 1].strip()[:1] not in ("", "#")]
    if not code:
        raise Refused("those lines hold no code")
    start, end, whole = code[0], code[-1], None
    for statement, block, scopes in statements(tree):
        run = [one for one in block if first_line(one) <= end and last_line(one) >= start]
        if not run or statement is not run[0]:
            continue
        if first_line(run[0]) <= start and last_line(run[-1]) >= end:
            whole = (first_line(run[0]), last_line(run[-1]))
        if start in (first_line(run[0]), run[0].lineno) and last_line(run[-1]) == end:
            if len(run) == 1 and isinstance(statement, FUNCTIONS):  # to time a definition is to time its calls
                block, run, scopes = statement.body, statement.body, (*scopes, statement)
            _check_decorators(scopes)
            inside, wanted = ".".join(scope.name for scope in scopes), marker.get("function")
            if wanted and f".{wanted}." not in f".{inside}.":
                raise Refused(f"those lines are in {inside or 'no function'}, not in {wanted}")
            if not _movable(block, run)[1]:
                raise Refused("those lines hold no code")
            return _movable(block, run)
    hint = f"; lines {whole[0]}-{whole[1]} would be whole" if whole else ""
    raise Refused(f"it cuts through a statement or a block{hint}")


def span_of(places: Sequence[tuple[Block, Sequence[Any]]]) -> tuple[int, int]:
    nodes = [node for _, nodes in places for node in nodes]
    return min(map(first_line, nodes)), max(map(last_line, nodes))


def rewrite(tree: ast.Module, source: str, markers: Sequence[Marker]) -> dict[int, Any]:
    """Wrap in place. By marker, its first and last line, or why it is refused."""
    lines, outcome, runs, calls = source.removesuffix("\n").split("\n"), dict[int, Any](), list[Any](), list[Any]()
    for marker in markers:
        try:
            places = locate(tree, lines, marker)
            for block, run in places:
                mine = set(map(id, run))
                for other, theirs in ((other, set(map(id, r))) for other, b, r in runs if b is block):
                    if mine & theirs and not (mine <= theirs or theirs <= mine):
                        raise Refused(f"it overlaps {other['name']}, and neither holds the other")
        except Refused as reason:
            outcome[marker["id"]] = str(reason)
            continue
        outcome[marker["id"]] = span_of(places)
        (calls if marker.get("call") else runs).extend((marker, block, nodes) for block, nodes in places)
    for marker, _, nodes in calls:
        for call in nodes:
            call.func = _hook("__frx_call__", call, ast.Constant(marker["id"]), call.func)
    pausing: set[int] = set()
    wrappers: dict[int, ast.stmt] = {}  # a statement, and what stands for it in its block
    for marker, block, run in sorted(runs, key=lambda entry: len(entry[2])):
        ends = [block.index(wrappers.get(id(one), one)) for one in (run[0], run[-1])]
        item = ast.withitem(_hook("__frx_range__", run[0], ast.Constant(marker["id"])), None)
        wrapper = ast.copy_location(ast.With([item], block[ends[0] : ends[1] + 1]), run[0])
        block[ends[0] : ends[1] + 1] = [wrapper]
        wrappers.update(dict.fromkeys(map(id, run), wrapper))
        _PauseAtYield(pausing).visit(wrapper)
    ast.fix_missing_locations(tree)
    return outcome


def _hook(name: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), at)


class _PauseAtYield(ast.NodeTransformer):
    """While a generator is suspended, the time is its consumer's."""

    def __init__(self, done: set[int]) -> None:
        self._done = done

    def visit(self, node: Any) -> Any:
        if isinstance(node, _SCOPES):
            return node
        self.generic_visit(node)
        if not isinstance(node, (ast.Yield, ast.YieldFrom)) or id(node) in self._done:
            return node
        self._done.add(id(node))
        node.value = _hook("__frx_pause__", node, node.value or ast.Constant(None))
        return _hook("__frx_resume__", node, node)
