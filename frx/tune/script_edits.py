"""The winning settings as edits of the user's script. They are shown, and never applied."""

from __future__ import annotations

import ast
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from frx.collect.marker_files import parse_source
from frx.recorder.loader_overrides import LOADER_SETTINGS
from frx.recorder.overrides import ALLOCATOR
from frx.tune.result import Edit
from frx.tune.runs import Settings, Survey, allocator_value

_POSITIONS = {"batch_size": 1, "num_workers": 5, "pin_memory": 7}  # among DataLoader's arguments
# The statement for a setting, and what marks one that the script already has.
_STATEMENTS = {
    "threads": ("torch.set_num_threads({!r})", r"[\w.]*\bset_num_threads\("),
    "cudnn_benchmark": ("torch.backends.cudnn.benchmark = {!r}", r"[\w.]*\bcudnn\.benchmark = "),
    "matmul_precision": ("torch.set_float32_matmul_precision({!r})", r"[\w.]*\bset_float32_matmul_precision\("),
}


class _File:
    def __init__(self, path: str) -> None:
        self.tree, text = parse_source(Path(path)) or (ast.Module([], []), "")
        self.lines = [line.encode() for line in text.split("\n")]  # the tree counts bytes
        inside = Path(path).is_relative_to(Path.cwd())
        self.name = (os.path.relpath(path) if inside else path) if path else None

    def statements(self, fits: Callable[[ast.stmt], Any]) -> list[ast.stmt]:
        return sorted((n for n in ast.walk(self.tree) if isinstance(n, ast.stmt) and fits(n)), key=lambda n: n.lineno)

    def replaced(self, do: str, changes: list[tuple[tuple[int, int], tuple[int, int], str]]) -> Edit:
        """Each change is a start and an end, as line and column, and the new text."""
        first, last = min(start[0] for start, _, _ in changes), max(end[0] for _, end, _ in changes)
        before = after = b"\n".join(self.lines[first - 1 : last])
        for start, end, text in sorted(changes, key=lambda change: change[0], reverse=True):
            left, right = (
                sum(len(one) + 1 for one in self.lines[first - 1 : line - 1]) + at for line, at in (start, end)
            )
            after = after[:left] + text.encode() + after[right:]
        return self._checked(Edit(do, self.name, first, before.decode(), after.decode()))

    def added_below(self, do: str, statement: ast.stmt, text: str) -> Edit:
        lead = self.lines[statement.lineno - 1][: statement.col_offset].decode()
        if lead.strip():  # it shares its line, as after `if x:`
            return Edit(do, self.name, statement.lineno)
        return self._checked(Edit(do, self.name, _end(statement)[0] + 1, "", lead + text))

    def _checked(self, edit: Edit) -> Edit:
        """An edit that would leave the file invalid is given in words."""
        lines, start = [line.decode() for line in self.lines], (edit.line or 1) - 1
        lines[start : start + (len(edit.before.split("\n")) if edit.before else 0)] = [edit.after or ""]
        try:
            compile("\n".join(lines), "edited", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return Edit(edit.do, edit.file, edit.line)
        return edit


def _start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def script_edits(settings: Settings, survey: Survey) -> Iterator[Edit]:
    if of_loaders := {name: value for name, value in settings.items() if name in LOADER_SETTINGS}:
        for place, callers in zip_longest(survey.loaders, survey.callers, fillvalue=()):
            yield _loader_edit([place, *callers], of_loaders)
    for name in (name for name in settings if name in _STATEMENTS):
        yield from _statement_edits(name, settings[name], survey)
    if "allocator" in settings:
        yield Edit(f"Start the job with {ALLOCATOR}={shlex.quote(allocator_value(str(settings['allocator'])))}")
    for model in survey.models:
        file, line = _File(model["place"][0]), model["place"][1]
        if "compile" in settings:
            yield _compile_edit(file, line, model, str(settings["compile"]))
        if "autocast" in settings:
            context = f'torch.autocast("{model["device"]}", torch.{settings["autocast"]})'
            yield Edit(
                f"Call the {model['kind']} under {context}, and take .float() of its result", file.name, line or None
            )


def _call_at(file: _File, line: int, fits: Callable[[ast.Call], Any]) -> ast.Call | None:
    calls = (n for n in ast.walk(file.tree) if isinstance(n, ast.Call) and n.lineno <= line <= _end(n)[0] and fits(n))
    return min(calls, key=lambda node: len(ast.unparse(node)), default=None)


def _loader_edit(places: Sequence[Any], settings: Settings) -> Edit:
    """`places` are the line that makes the loader, and then its callers."""
    words = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    file, line = _File(places[0][0]), places[0][1]
    call = _call_at(file, line, lambda node: "DataLoader" in ast.unparse(node.func) and (node.args or node.keywords))
    if not call or any(isinstance(one, ast.Starred) for one in call.args):
        is_trainer = b"rainer" in b"".join(file.lines[line - 1 : line])
        hint = " (in TrainingArguments, these names start with dataloader_)" * is_trainer
        return Edit(f"Give the DataLoader that is made through this line {words}{hint}", file.name, line or None)
    named = {keyword.arg for keyword in call.keywords}
    if None not in named or named >= {*settings}:
        return _with_arguments(file, call, settings, _POSITIONS, f"Give this DataLoader {words}")
    for path, at in () if named & {*settings} else places[1:]:  # the options come from a caller
        if outer := _call_at(_File(path), at, lambda node: any(one.arg in LOADER_SETTINGS for one in node.keywords)):
            return _with_arguments(_File(path), outer, settings, {}, f"Pass {words} on to the DataLoader")
    return Edit(f"Put {words} among the options that ** unpacks here, in place of any such", file.name, line)


def _with_arguments(file: _File, call: ast.Call, settings: Settings, positions: Mapping[str, int], do: str) -> Edit:
    given: dict[str | None, ast.expr] = {name: call.args[at] for name, at in positions.items() if at < len(call.args)}
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    changes = [(_start(given[name]), _end(given[name]), repr(settings[name])) for name in settings if name in given]
    if added := ", ".join(f"{name}={value!r}" for name, value in settings.items() if name not in given):
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        last, (row, column) = max(arguments, key=_end), _end(call)
        tail = file.lines[_end(last)[0] - 1][_end(last)[1] :]
        if tail.lstrip().startswith(b",") and not file.lines[row - 1][: column - 1].strip():  # an argument on each line
            indent = re.sub(rb"\S.*", b"", file.lines[last.lineno - 1]).decode()
            changes.append(((row, 0), (row, 0), f"{indent}{added},\n"))
        else:
            changes.append((_end(last), _end(last), f", {added}"))
    return file.replaced(do, changes)


def _statement_edits(name: str, value: Any, survey: Survey) -> Iterator[Edit]:
    statement, pattern = _STATEMENTS[name]
    statement, is_new = statement.format(value).replace("'", '"'), True
    for file in map(_File, survey.files):
        for old in file.statements(
            lambda n: isinstance(n, ast.Expr | ast.Assign) and re.match(pattern, ast.unparse(n))
        ):
            held: Any = old
            parts = [held.value] if isinstance(old, ast.Assign) else held.value.args[:1]
            is_new &= not parts
            for part in parts:
                yield file.replaced(
                    f"Make this {statement}", [(_start(part), _end(part), repr(value).replace("'", '"'))]
                )
    if is_new:
        script = _File(survey.script)
        imports = script.statements(lambda n: isinstance(n, ast.Import | ast.ImportFrom) and n in script.tree.body)
        plain = [one for one in imports if re.search(r"^import (.*, )?torch(\.[\w.]+)?(,|$)", ast.unparse(one))]
        do = f"Add {statement}"
        if imports:
            leading = [one for at, one in enumerate(imports) if script.tree.body.index(one) - at <= 1] or imports[:1]
            below = max([leading[-1], *plain[:1]], key=lambda one: one.lineno)
            yield script.added_below(do, below, "import torch\n" * (not plain) + statement)
        else:
            yield Edit(f"{do} before the loop", script.name)


def _compile_edit(file: _File, line: int, model: Mapping[str, Any], mode: str) -> Edit:
    name, options = model["variable"] or "model", [] if mode == "default" else [f'mode="{mode}"']
    if model["is_torchs"]:
        statement = f"{name}.forward = torch.compile({', '.join([f'{name}.forward', *options])})"
    else:
        statement = f"{name}.compile({''.join(options)})"
    made = file.statements(lambda node: isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name)
    do = f"Compile the {model['kind']} that line {line} calls, once: {statement}"
    is_plain = len(made) == 1 and model["variable"]
    return file.added_below(do, made[0], statement) if is_plain else Edit(do, file.name, line or None)
