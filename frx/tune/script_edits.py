"""The winning settings as edits of the user's script. They are shown, and never applied."""

from __future__ import annotations

import ast
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from frx.recorder.loader_overrides import LOADER_SETTINGS
from frx.recorder.overrides import ALLOCATOR
from frx.rulebook.candidates import Setting
from frx.tune.result import Edit
from frx.tune.runs import Settings, Survey, allocator_value
from frx.tune.script_file import Position, Replacement, ScriptFile, end_of, insertion, replacement


class _Switch(NamedTuple):
    """A setting that one statement makes."""

    statement: str
    name: str  # how the function or the attribute ends, in a script that has such a statement already


_SWITCHES = {
    "threads": _Switch("torch.set_num_threads({})", "set_num_threads"),
    "cudnn_benchmark": _Switch("torch.backends.cudnn.benchmark = {}", "cudnn.benchmark"),
    "matmul_precision": _Switch("torch.set_float32_matmul_precision({})", "set_float32_matmul_precision"),
}
_LOADER_POSITIONS = {"batch_size": 1, "num_workers": 5, "pin_memory": 7}  # among DataLoader's arguments


def script_edits(settings: Settings, survey: Survey) -> Iterator[Edit]:
    if of_loaders := {name: value for name, value in settings.items() if name in LOADER_SETTINGS}:
        for at, (path, line) in enumerate(survey.loaders):
            callers = survey.callers[at] if at < len(survey.callers) else []
            yield _loader_edit(ScriptFile(path), line, callers, of_loaders)
    for name, value in settings.items():
        if name in _SWITCHES:
            yield from _switch_edits(_SWITCHES[name], value, survey)
    if "allocator" in settings:
        yield Edit(f"Start the job with {ALLOCATOR}={shlex.quote(allocator_value(str(settings['allocator'])))}")
    for model in survey.models:
        path, line = model["place"]
        file = ScriptFile(path)
        if "compile" in settings:
            yield _compile_edit(file, line, model, str(settings["compile"]))
        if "autocast" in settings:
            context = f'torch.autocast("{model["device"]}", torch.{settings["autocast"]})'
            do = f"Call the {model['kind']} under {context}, and take .float() of its result"
            yield Edit(do, file.name, line or None)


def _as_keywords(settings: Settings) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


def _makes_a_loader(call: ast.Call) -> bool:
    return "DataLoader" in ast.unparse(call.func) and bool(call.args or call.keywords)


def _passes_loader_options(call: ast.Call) -> bool:
    return any(keyword.arg in LOADER_SETTINGS for keyword in call.keywords)


def _loader_edit(file: ScriptFile, line: int, callers: Sequence[tuple[str, int]], settings: Settings) -> Edit:
    """Return the edit for the loader that is made through this line."""
    keywords = _as_keywords(settings)
    call = file.call_at(line, _makes_a_loader)
    if not call or any(isinstance(argument, ast.Starred) for argument in call.args):
        do = f"Give the DataLoader that is made through this line {keywords}"
        if b"rainer" in file.line(line):  # Trainer or trainer
            do += " (in TrainingArguments, these names start with dataloader_)"
        return Edit(do, file.name, line or None)
    named = {keyword.arg for keyword in call.keywords}
    unpacks_options = None in named
    if not unpacks_options or named.issuperset(settings):
        return file.changed(f"Give this DataLoader {keywords}", _new_arguments(file, call, settings, _LOADER_POSITIONS))
    if named.isdisjoint(settings):  # the options come from a caller
        for path, calling_line in callers:
            caller = ScriptFile(path)
            if outer := caller.call_at(calling_line, _passes_loader_options):
                changes = _new_arguments(caller, outer, settings, {})
                return caller.changed(f"Pass {keywords} on to the DataLoader", changes)
    return Edit(f"Put {keywords} among the options that ** unpacks here, in place of any such", file.name, line)


def _new_arguments(
    file: ScriptFile, call: ast.Call, settings: Settings, positions: Mapping[str, int]
) -> list[Replacement]:
    """Return the changes that give a call these settings, in place where it has them and else at its end."""
    given: dict[str | None, ast.expr] = {name: call.args[at] for name, at in positions.items() if at < len(call.args)}
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    changes = [replacement(given[name], repr(value)) for name, value in settings.items() if name in given]
    if missing := {name: value for name, value in settings.items() if name not in given}:
        changes.append(_appended(file, call, _as_keywords(missing)))
    return changes


def _appended(file: ScriptFile, call: ast.Call, keywords: str) -> Replacement:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    last = max(arguments, key=end_of)
    last_end = end_of(last)
    call_end = end_of(call)
    has_trailing_comma = file.line(last_end.line)[last_end.column :].lstrip().startswith(b",")
    closes_on_its_own_line = not file.line(call_end.line)[: call_end.column - 1].strip()
    if not (has_trailing_comma and closes_on_its_own_line):
        return insertion(last_end, f", {keywords}")
    last_line = file.line(last.lineno)
    indent = last_line.removesuffix(last_line.lstrip()).decode()
    return insertion(Position(call_end.line, 0), f"{indent}{keywords},\n")


def _switch_edits(switch: _Switch, value: Setting, survey: Survey) -> list[Edit]:
    """Return an edit for each statement of the script that sets this switch, or else one that adds a statement."""
    literal = repr(value).replace("'", '"')
    statement = switch.statement.format(literal)
    edits = [
        file.changed(f"Make this {statement}", [replacement(old_value, literal)])
        for file in map(ScriptFile, survey.files)
        for old in file.statements()
        if (old_value := _value_given(old, switch))
    ]
    return edits or [_added_after_imports(ScriptFile(survey.script), statement)]


def _value_given(statement: ast.stmt, switch: _Switch) -> ast.expr | None:
    """Return the value that a statement gives this switch, if it sets it."""
    is_assigned = " = " in switch.statement
    match statement:
        case ast.Assign(targets=[target, *_], value=value) if is_assigned and _names(target, switch):
            return value
        case ast.Expr(value=ast.Call(func=function, args=[value, *_])) if not is_assigned and _names(function, switch):
            return value
    return None


def _names(node: ast.expr, switch: _Switch) -> bool:
    name = _dotted_name(node)
    return name == switch.name or name.endswith(f".{switch.name}")


def _dotted_name(node: ast.expr) -> str:
    """Return a name such as torch.backends.cudnn, or nothing for any other expression."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(attributes)]) if isinstance(node, ast.Name) else ""


def _added_after_imports(script: ScriptFile, statement: str) -> Edit:
    body = script.tree.body
    imports = [one for one in body if isinstance(one, ast.Import | ast.ImportFrom)]
    if not imports:
        return Edit(f"Add {statement} before the loop", script.name)
    # Those at the top, with at most one other statement, such as a docstring, before them.
    leading = [one for at, one in enumerate(imports) if body.index(one) - at <= 1]
    below = leading[-1] if leading else imports[0]
    torch_import = next(filter(_binds_torch, imports), None)
    if not torch_import:
        return script.added_below(f"Add {statement}", below, f"import torch\n{statement}")
    return script.added_below(f"Add {statement}", max(below, torch_import, key=lambda one: one.lineno), statement)


def _binds_torch(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Import):
        return False
    return any(alias.name.partition(".")[0] == "torch" and not alias.asname for alias in statement.names)


def _compile_edit(file: ScriptFile, line: int, model: Mapping[str, Any], mode: str) -> Edit:
    name = model["variable"] or "model"
    options = [] if mode == "default" else [f'mode="{mode}"']
    if model["is_torchs"]:  # .compile() passes over torch's own classes
        arguments = ", ".join([f"{name}.forward", *options])
        statement = f"{name}.forward = torch.compile({arguments})"
    else:
        statement = f"{name}.compile({', '.join(options)})"
    do = f"Compile the {model['kind']} that line {line} calls, once: {statement}"
    made = [one for one in file.statements() if isinstance(one, ast.Assign) and _dotted_name(one.targets[0]) == name]
    if model["variable"] and len(made) == 1:
        return file.added_below(do, made[0], statement)
    return Edit(do, file.name, line or None)
