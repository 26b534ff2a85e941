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
    """Also warnings."""
    document = read_document(path)
    if isinstance(document.data, dict) and "targets" in document.data:
        return _from_ncompass(document.data["targets"], path)
    markers = []
    for entry in checked_document(document, "markers").data["markers"]:
        entry = {"at": entry} if isinstance(entry, str) else entry
        markers.append(
            parse_marker(entry["at"], path.parent) | {k: entry[k] for k in ("name", "first", "last") if k in entry}
        )
    return markers, []


def _from_ncompass(targets: Any, path: Path) -> tuple[list[Marker], list[str]]:
    markers, ignored = [], []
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
    def name(entry: dict[str, Any], otherwise: str) -> str:
        values = (one for one in entry.get("context_values") or () if one.get("type", "literal") == "literal")
        return next((str(one["value"]) for one in values if one["name"] == "name"), f"{module}:{otherwise}")

    def calls(owner: str, wrappings: dict[str, Any]) -> Iterator[Marker]:
        for key, value in wrappings.items():
            if "wrap_calls" not in value:  # a class, with its methods inside
                yield from calls(f"{key}.", value)
            for one in value.get("wrap_calls", ()):
                call = str(one["call_pattern"])
                yield {"name": name(one, f"{owner}{key}@{call}"), "function": owner + key, "call": call}

    for one in target.get("func_line_range_wrappings") or ():
        start, end = int(one["start_line"]), int(one["end_line"])
        if not 1 <= start <= end:
            raise ValueError(f"in the lines {start}-{end}")
        texts = {"function": "function", "first": "start_line_content", "last": "end_line_content"}
        yield {"name": name(one, f"{start}-{end}"), "start": start, "end": end} | {
            ours: str(one[theirs]) for ours, theirs in texts.items() if one.get(theirs)
        }
    yield from calls("", target.get("class_func_context_wrappings") or {})


def checked(markers: Sequence[Marker], command: Sequence[str]) -> list[Marker]:
    """Numbered, without repeats. A module that cannot be found from here is checked when it is imported."""
    distinct = {json.dumps(marker, sort_keys=True): marker for marker in markers}
    numbered: list[Marker] = [marker | {"id": at} for at, marker in enumerate(distinct.values())]
    by_file, problems = defaultdict(list), []
    for marker in numbered:
        by_file[marker.get("file") or _module_file(marker["module"], command)].append(marker)
    for file, own in by_file.items():
        if file and (parsed := parse_source(Path(file))):
            outcome = rewrite(*parsed, own)
            problems += [
                f"the marker {m['name']} is refused: {outcome[m['id']]}"
                for m in own
                if isinstance(outcome[m["id"]], str)
            ]
    if problems:
        raise FrxError("\n".join(problems))
    return numbered


def parse_source(path: Path) -> tuple[ast.Module, str] | None:
    """None if this Python cannot, though the workload's might."""
    try:
        source = decode_source(path.read_bytes())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source), source
    except (SyntaxError, ValueError, OSError, RecursionError):
        return None


def _module_file(module: str, command: Sequence[str]) -> str | None:
    script = next((Path(word) for word in command if word.endswith(".py")), None)
    roots = [
        script.parent if script else Path(),
        *map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))),
    ]
    relative = module.replace(".", "/")
    files = (root / name for root in roots for name in (f"{relative}/__init__.py", f"{relative}.py"))
    return next((str(file.resolve()) for file in files if file.is_file()), None)
