"""The results of `frx check` as SARIF 2.1.0."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from frx.report.gate import REGRESSION, Gate, Result
from frx.report.model import Location
from frx.rulebook.model import Rulebook
from frx.version import __version__


def sarif_log(gate: Gate, book: Rulebook, fallback: str) -> dict[str, Any]:
    """A result without a source line is placed on the input `fallback`, since viewers drop those with no place."""
    ids = list(dict.fromkeys(result.rule for result in gate.results))
    driver = {"name": "frx", "version": __version__, "rules": [_rule(book, rule_id) for rule_id in ids]}
    notifications = [{"level": "warning", "message": _message(text)} for text in gate.warnings]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(result, ids.index(result.rule), fallback) for result in gate.results],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    return {"text": text.translate({ord("["): r"\[", ord("]"): r"\]", ord("{"): "{{", ord("}"): "}}"})}


def _rule(book: Rulebook, rule_id: str) -> dict[str, Any]:
    if rule_id == REGRESSION and rule_id not in book.rules:
        return {"id": rule_id, "shortDescription": _message("Slower than the baseline")}
    rule = book.rules[rule_id]
    advice = " ".join(action.do for action in rule.actions) or rule.why
    return {
        "id": rule.id,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.why),
        "help": _message(advice),
    }


def _location(place: Location) -> dict[str, Any]:
    path = Path(place.file or "")
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    physical: dict[str, Any] = {
        "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")}
    }
    return {"physicalLocation": physical | ({"region": {"startLine": place.line}} if place.line else {})}


def _result(result: Result, index: int, fallback: str) -> dict[str, Any]:
    first, *others = [_location(place) for place in result.locations if place.file] or [
        _location(Location(fallback, None))
    ]
    identity = hashlib.sha256(f"{result.rule} {result.kernel}".encode(errors="replace")).hexdigest()[:32]
    entry: dict[str, Any] = {
        "ruleId": result.rule,
        "ruleIndex": index,
        "level": "error" if result.reason else "warning",
        "message": _message(f"{result.kernel[:200]}: {result.message}" if result.kernel else result.message),
        "locations": [first],
        "relatedLocations": [place | {"id": at} for at, place in enumerate(others)],
        "partialFingerprints": {"ruleAndKernel/v1": identity},
    }
    if result.is_new is not None:
        entry["baselineState"] = "new" if result.is_new else "unchanged"
    return entry | ({"suppressions": [{"kind": "inSource"}]} if result.ignored else {})
