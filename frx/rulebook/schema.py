"""Check a document against one of the JSON Schemas, and word the mistakes."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from frx.errors import did_you_mean
from frx.rulebook.document import Document, Problem, RulebookError
from frx.rulebook.guidance import CONFIDENCE_LEVELS
from frx.table.scopes import DIRECTNESS, SUBJECTS, Layout

FORMAT_VERSION = 1
SCHEMAS = Path(__file__).parent / "schemas"
_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "boolean": "true or false",
    "null": "empty",
    "integer": "a whole number",
    "number": "a number",
}


def _validator(name: str, layout: Layout | None = None) -> Any:
    if layout is None:
        return _validator_for(name, (), ())
    return _validator_for(name, tuple(layout.scopes), tuple(layout.layers))


@cache
def _validator_for(name: str, scopes: tuple[str, ...], layers: tuple[str, ...]) -> Any:
    """Return a validator in whose schema the names that are declared elsewhere are filled in."""
    import jsonschema

    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text("utf-8"))
    declared = {
        "scope": scopes,
        "layer": layers,
        "subject": SUBJECTS,
        "directness": DIRECTNESS,
        "confidence": CONFIDENCE_LEVELS,
    }
    for kind, names in declared.items():
        if names and kind in schema.get("$defs", ()):
            schema["$defs"][kind] = {"enum": list(names)}
    return jsonschema.Draft202012Validator(schema)


def sections_fit(document: Document, name: str, sections: Collection[str]) -> bool:
    """Return whether some top-level keys of a document fit its schema."""
    part = {key: value for key, value in document.data.items() if key in sections}
    return bool(_validator(name).is_valid(part))


def schema_problems(document: Document, name: str, layout: Layout | None = None) -> list[Problem]:
    if document.data is None:
        return [document.problem((), "the file is empty")]
    version = document.data.get("version") if isinstance(document.data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"format version {version} is newer than this frx reads ({FORMAT_VERSION}); upgrade frx"
        return [document.problem(("version",), message)]
    errors = _validator(name, layout).iter_errors(document.data)
    return [problem for error in errors for problem in _worded(document, error)]


def checked_document(document: Document, name: str) -> Document:
    if problems := schema_problems(document, name):
        raise RulebookError(problems)
    return document


def drop_misfits(document: Document, name: str, layout: Layout) -> bool:
    """Remove the values that the schema refuses, so that lint can go on. Return False if nothing is left."""
    for _ in range(200):
        error = next(_validator(name, layout).iter_errors(document.data), None)
        if error is None:
            return True
        keys = list(error.absolute_path)
        if error.validator == "additionalProperties":
            keys.append(min(error.instance.keys() - error.schema["properties"].keys()))
        elif "propertyNames" in error.absolute_schema_path:
            keys.append(error.instance)
        elif error.validator == "required":
            lacking = [key for key in error.validator_value if key not in error.instance]
            if set(lacking) <= {"title", "why"}:
                error.instance.update(dict.fromkeys(lacking, "?"))
                continue
        if not keys:
            return False
        del reduce(getitem, keys[:-1], document.data)[keys[-1]]
    return False


def _worded(document: Document, error: Any) -> Iterator[Problem]:
    keys = tuple(error.absolute_path)
    subject = next((f'"{key}"' for key in reversed(keys) if isinstance(key, str)), "the file")
    shown = json.dumps(error.instance, ensure_ascii=False)[:60]
    wanted = error.validator_value
    if error.validator == "additionalProperties":
        allowed = error.schema.get("properties", {})
        for key in error.instance.keys() - allowed.keys():
            hint = did_you_mean(key, allowed) or f"; the keys here are {', '.join(allowed)}"
            yield document.problem((*keys, key), f'unknown key "{key}"{hint}', at_key=True)
    elif "propertyNames" in error.absolute_schema_path:
        choices = error.schema.get("enum")
        hint = f"use one of {', '.join(choices)}" if choices else error.schema.get("description", error.message)
        yield document.problem((*keys, error.instance), f"bad name {shown}: {hint}", at_key=True)
    elif error.validator == "required":
        for key in wanted:
            if key not in error.instance:
                yield document.problem(keys, f'{subject} lacks the key "{key}"')
    elif error.validator == "type":
        types = [wanted] if isinstance(wanted, str) else wanted
        words = " or ".join(_TYPES[kind] for kind in types)
        yield document.problem(keys, f"{subject} must be {words}, not {shown}")
    elif error.validator == "enum":
        yield document.problem(keys, f"{subject} must be one of {', '.join(map(str, wanted))}, not {shown}")
    elif error.validator in ("pattern", "oneOf", "anyOf") and "description" in error.schema:
        yield document.problem(keys, f"{subject}: {error.schema['description']}")
    else:
        yield document.problem(keys, f"{subject}: {error.message[:200]}")
