"""Markers from flags, from markers.yaml and from nCompass's JSON, checked before the workload starts."""

from __future__ import annotations

import ast
import json
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from frx.errors import FrxError
from frx.recorder.markers import Marker, rewrite
from frx.rulebook.document import read_document
from frx.rulebook.schema import checked_document

_PLACE = re.compile(r"(.+):(?:([0-9]{1,9})(?:-([0-9]{1,9}))?|([^\W\d][\w.]*)(?:@([\w.]+))?)")
_FORMS = "FILE:40-52, FILE:FUNCTION, MODULE:Class.method or MODULE:FUNCTION@CALL"
# A marker's keys, and nCompass's for them.
_NCOMPASS_TEXTS = {"function": "function", "first": "start_line_content", "last": "end_line_content"}


def parse_marker(text: str, base: Path = Path()) -> Marker:
    if not (found := _PLACE.fullmatch(text.strip())):
        raise FrxError(f'"{text}" is no marker; write {_FORMS}')
    target, start, end, function, call = found.groups()
    marker: Marker = {"name": found[0], "function": function, "call": call}
    if start:
        marker |= {"start": int(start), "end": int(end or start)}
        if not 1 <= marker["start"] <= marker["end"]:
            raise FrxError(f"the marker {text} needs lines from 1 on, the first no later than the last")
    if not target.endswith(".py") and re.fullmatch(r"[\w.]+", target):
        return marker | {"module": target}
    path = next((path for path in (base / target, Path(target)) if path.is_file()), None)
    if not path:
        raise FrxError(f"the marker {text} names {target}, which is no file")
    return marker | {"file": str(path.resolve())}


def read_markers(path: Path) -> tuple[list[Marker], list[str]]:
    """Return the markers of a markers.yaml or an nCompass config, and warnings about what was ignored."""
    document = read_document(path)
    if isinstance(document.data, dict) and "targets" in document.data:
        return _from_ncompass(document.data["targets"], path)
    markers = []
    for entry in checked_document(document, "markers").data["markers"]:
        fields = {"at": entry} if isinstance(entry, str) else entry
        details = {key: fields[key] for key in ("name", "first", "last") if key in fields}
        markers.append(parse_marker(fields["at"], path.parent) | details)
    return markers, []


def _from_ncompass(targets: Any, path: Path) -> tuple[list[Marker], list[str]]:
    markers = []
    ignored = []
    try:
        for module, target in targets.items():
            files = (base / target["filePath"] for base in (Path(), path.parent) if target.get("filePath"))
            file = next((one for one in files if one.is_file()), None)
            where = {"file": str(file.resolve())} if file else {"module": module}
            markers += [where | marker for marker in _ncompass_markers(module, target)]
            ignored += [key for key in ("class_replacements", "class_func_replacements") if target.get(key)]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FrxError(f"{path} is no nCompass config: {type(error).__name__} {error}") from None
    return markers, [f"{key} in {path} would change the program, and are ignored" for key in dict.fromkeys(ignored)]


def _ncompass_markers(module: str, target: dict[str, Any]) -> Iterator[Marker]:
    for entry in target.get("func_line_range_wrappings") or ():
        start, end = int(entry["start_line"]), int(entry["end_line"])
        if not 1 <= start <= end:
            raise ValueError(f"in the lines {start}-{end}")
        texts = {ours: str(entry[theirs]) for ours, theirs in _NCOMPASS_TEXTS.items() if entry.get(theirs)}
        yield {"name": _ncompass_name(entry, f"{module}:{start}-{end}"), "start": start, "end": end, **texts}
    yield from _ncompass_calls(module, "", target.get("class_func_context_wrappings") or {})


def _ncompass_calls(module: str, owner: str, wrappings: dict[str, Any]) -> Iterator[Marker]:
    for key, value in wrappings.items():
        if "wrap_calls" not in value:  # a class, with its methods inside
            yield from _ncompass_calls(module, f"{key}.", value)
        for entry in value.get("wrap_calls", ()):
            function = owner + key
            call = str(entry["call_pattern"])
            yield {"name": _ncompass_name(entry, f"{module}:{function}@{call}"), "function": function, "call": call}


def _ncompass_name(entry: dict[str, Any], default: str) -> str:
    for value in entry.get("context_values") or ():
        if value.get("type", "literal") == "literal" and value["name"] == "name":
            return str(value["value"])
    return default


def checked(markers: Sequence[Marker], command: Sequence[str]) -> list[Marker]:
    """Return the markers numbered and without repeats, or raise if one cannot be placed.

    A module that cannot be found from here is checked when it is imported.
    """
    distinct = {json.dumps(marker, sort_keys=True): marker for marker in markers}
    numbered: list[Marker] = [marker | {"id": at} for at, marker in enumerate(distinct.values())]
    by_file = defaultdict(list)
    for marker in numbered:
        by_file[marker.get("file") or _module_file(marker["module"], command)].append(marker)
    problems = [problem for file, own in by_file.items() if file for problem in _refusals(Path(file), own)]
    if problems:
        raise FrxError("\n".join(problems))
    return numbered


def _refusals(path: Path, markers: Sequence[Marker]) -> Iterator[str]:
    if parsed := parse_source(path):
        outcomes = rewrite(*parsed, markers)
        for marker in markers:
            if isinstance(outcome := outcomes[marker["id"]], str):
                yield f"the marker {marker['name']} is refused: {outcome}"


def parse_source(path: Path) -> tuple[ast.Module, str] | None:
    """Return a file's tree and text, or None if this Python cannot parse it, though the workload's might."""
    try:
        source = decode_source(path.read_bytes())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source), source
    except (SyntaxError, ValueError, OSError, RecursionError):
        return None


def _module_file(module: str, command: Sequence[str]) -> str | None:
    script = next((Path(word) for word in command if word.endswith(".py")), None)
    roots = [script.parent if script else Path()]
    roots += [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    relative = module.replace(".", "/")
    files = (root / name for root in roots for name in (f"{relative}/__init__.py", f"{relative}.py"))
    return next((str(file.resolve()) for file in files if file.is_file()), None)
