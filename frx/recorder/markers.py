"""Find a marker's place in a syntax tree, and wrap it. Whatever could change the program is refused."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

Marker = dict[str, Any]  # id, name; file or module; function, call, or start and end with first and last
Block = list[ast.stmt]
Site = tuple[Block, list[Any]]  # a block and consecutive statements of it; or an empty block and calls
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef)
_READ_THEIR_CALLER = ("super", "locals", "globals", "vars", "dir", "eval", "exec", "_getframe", "currentframe")
_FROM_BYTECODE = ("jit", "njit", "vectorize", "guvectorize", "cfunc")


class Refused(Exception):
    """A marker cannot be placed. The message says why."""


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
    """Yield all statements, outermost first, each with its block and the definitions around it."""
    for block in blocks_of(node):
        for statement in block:
            yield statement, block, scopes
            yield from statements(statement, (*scopes, statement) if isinstance(statement, _SCOPES) else scopes)


def is_prologue(statement: ast.stmt, block: Block) -> bool:
    """Return whether it is a docstring or a __future__ import, which count only where they stand."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return statement is block[0] and isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def locate(tree: ast.Module, lines: Sequence[str], marker: Marker) -> list[Site]:
    """Return the statements or the calls that a marker names."""
    if marker.get("start"):
        return [_in_lines(tree, lines, marker)]
    wanted = marker["function"]
    call = marker.get("call")
    sites = []
    for function, scopes in _functions_named(tree, wanted):
        _check_decorators((*scopes, function))
        block, nodes = _calls(function, call) if call else _movable(function.body, function.body)
        if nodes:
            sites.append((block, nodes))
    if not sites:
        raise Refused(f"{wanted} does not call {call}" if call else f"{wanted} has no code")
    return sites


def _functions_named(tree: ast.Module, wanted: str) -> list[tuple[Any, tuple[Any, ...]]]:
    """Return the functions of this full name, or else those whose name ends so, with the definitions around each."""
    functions = [(one, scopes) for one, _, scopes in statements(tree) if isinstance(one, FUNCTIONS)]
    names = [".".join(scope.name for scope in (*scopes, one)) for one, scopes in functions]
    fitting = {wanted} if wanted in names else {name for name in names if name.endswith("." + wanted)}
    if not fitting:
        import difflib

        close = difflib.get_close_matches(wanted, names, 1)
        hint = f'; did you mean "{close[0]}"?' if close else ""
        raise Refused(f"there is no function {wanted}{hint}")
    return [function for function, name in zip(functions, names) if name in fitting]


def _movable(block: Block, run: Block) -> Site:
    return block, [statement for statement in run if not is_prologue(statement, block)]


def _calls(function: Any, name: str) -> Site:
    if name in _READ_THEIR_CALLER:
        raise Refused(f"{name}() looks at its caller, so it cannot be wrapped")
    calls = (node for part in function.body for node in ast.walk(part) if isinstance(node, ast.Call))
    return [], [call for call in calls if f".{ast.unparse(call.func)}".endswith("." + name)]


def _check_decorators(scopes: Sequence[Any]) -> None:
    for scope in scopes:
        for decorator in scope.decorator_list:
            name = ast.unparse(getattr(decorator, "func", decorator))
            if name.rpartition(".")[2] in _FROM_BYTECODE:
                raise Refused(f"{scope.name} is compiled by @{name}; mark the line that calls it")


def _in_lines(tree: ast.Module, lines: Sequence[str], marker: Marker) -> Site:
    """Return the outermost statements that fill a marker's lines exactly."""
    start, end = _lines_of_code(lines, marker)
    hint = ""
    for statement, block, scopes in statements(tree):
        run = [one for one in block if first_line(one) <= end and last_line(one) >= start]
        if not run or statement is not run[0]:
            continue
        first, last = first_line(statement), last_line(run[-1])
        if start in (first, statement.lineno) and last == end:
            if len(run) == 1 and isinstance(statement, FUNCTIONS):  # to time a definition is to time its calls
                return _checked_run(statement.body, statement.body, (*scopes, statement), marker)
            return _checked_run(block, run, scopes, marker)
        if first <= start and last >= end:
            hint = f"; lines {first}-{last} would be whole"
    raise Refused(f"it cuts through a statement or a block{hint}")


def _lines_of_code(lines: Sequence[str], marker: Marker) -> tuple[int, int]:
    """Return a marker's first and last line that are neither blank nor a comment. A stale marker is refused."""
    start, end = marker["start"], marker["end"]
    if end > len(lines):
        raise Refused(f"the file has only {len(lines)} lines")
    for number, expected in ((start, marker.get("first")), (end, marker.get("last"))):
        if expected is not None and expected.strip() != lines[number - 1].strip():
            raise Refused(f"it is stale: line {number} is {lines[number - 1].strip()!r}, not {expected.strip()!r}")
    code = [number for number in range(start, end + 1) if lines[number - 1].strip()[:1] not in ("", "#")]
    if not code:
        raise Refused("those lines hold no code")
    return code[0], code[-1]


def _checked_run(block: Block, run: Block, scopes: Sequence[Any], marker: Marker) -> Site:
    _check_decorators(scopes)
    inside = ".".join(scope.name for scope in scopes)
    wanted = marker.get("function")
    if wanted and f".{wanted}." not in f".{inside}.":
        raise Refused(f"those lines are in {inside or 'no function'}, not in {wanted}")
    _, movable = _movable(block, run)
    if not movable:
        raise Refused("those lines hold no code")
    return block, movable


def span_of(sites: Sequence[Site]) -> tuple[int, int]:
    nodes = [node for _, nodes in sites for node in nodes]
    return min(map(first_line, nodes)), max(map(last_line, nodes))


class _Placed:
    """A marker, with one of its sites."""

    def __init__(self, marker: Marker, site: Site) -> None:
        self.marker = marker
        self.block, self.nodes = site


def rewrite(tree: ast.Module, source: str, markers: Sequence[Marker]) -> dict[int, Any]:
    """Wrap what the markers name, in place. Return, by marker, its first and last line or why it is refused."""
    lines = source.removesuffix("\n").split("\n")
    outcome: dict[int, Any] = {}
    runs: list[_Placed] = []
    calls: list[_Placed] = []
    for marker in markers:
        try:
            sites = locate(tree, lines, marker)
            for block, nodes in sites:
                _check_nesting(block, nodes, runs)
        except Refused as reason:
            outcome[marker["id"]] = str(reason)
            continue
        outcome[marker["id"]] = span_of(sites)
        accepted = calls if marker.get("call") else runs
        accepted.extend(_Placed(marker, site) for site in sites)
    _wrap_calls(calls)
    _wrap_runs(runs)
    ast.fix_missing_locations(tree)
    return outcome


def _check_nesting(block: Block, run: Block, earlier: Sequence[_Placed]) -> None:
    mine = set(map(id, run))
    for other in earlier:
        if other.block is block:
            theirs = set(map(id, other.nodes))
            if mine & theirs and not (mine <= theirs or theirs <= mine):
                raise Refused(f"it overlaps {other.marker['name']}, and neither holds the other")


def _wrap_calls(calls: Sequence[_Placed]) -> None:
    for placed in calls:
        for call in placed.nodes:
            call.func = _hook("__frx_call__", call, ast.Constant(placed.marker["id"]), call.func)


def _wrap_runs(runs: Sequence[_Placed]) -> None:
    """Put each run of statements into a `with`. The shortest go first, so that longer ones take them in."""
    pausing: set[int] = set()
    wrappers: dict[int, ast.stmt] = {}  # a statement, and what stands for it in its block
    for placed in sorted(runs, key=lambda placed: len(placed.nodes)):
        block = placed.block
        run: Block = placed.nodes
        first, last = (block.index(wrappers.get(id(one), one)) for one in (run[0], run[-1]))
        item = ast.withitem(_hook("__frx_range__", run[0], ast.Constant(placed.marker["id"])), None)
        wrapper = ast.copy_location(ast.With([item], block[first : last + 1]), run[0])
        block[first : last + 1] = [wrapper]
        wrappers.update(dict.fromkeys(map(id, run), wrapper))
        _PauseAtYield(pausing).visit(wrapper)


def _hook(name: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), at)


class _PauseAtYield(ast.NodeTransformer):
    """Stops a range at each yield, since the time in which a generator is suspended is its consumer's."""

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
