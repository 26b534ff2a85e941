"""Decide whether a report passes the gate of `frx check`."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from frx.errors import FrxError, did_you_mean
from frx.report.compare import NOT_ABOUT_TIMES, Json, Side, causes_of, compare, match_kernels
from frx.report.comparison import Timing
from frx.report.evidence import Evidence
from frx.report.model import SCHEMA_VERSION, Finding, Location, Record, Report
from frx.report.timing import steps_to_record

REGRESSION = "regression"
INCONCLUSIVE = "inconclusive"
_ROUNDING = 1e-9
_IGNORE = re.compile(r"(?://|/\*|#)\s*frx:\s*ignore\[([^\]]*)\]")


@dataclass(frozen=True)
class Result(Record):
    rule: str
    kernel: str | None
    message: str
    locations: tuple[Location, ...]
    reason: str | None  # why it fails the gate, if it does
    ignored: bool = False
    is_new: bool | None = None
    is_inconclusive: bool = False


@dataclass(frozen=True)
class Gate(Record):
    passed: bool
    results: tuple[Result, ...]
    warnings: tuple[str, ...]


def read_saved_report(path: Path) -> dict[str, Any]:
    import jsonschema

    try:
        saved = json.loads(path.read_bytes())
    except OSError as error:
        raise FrxError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, RecursionError) as error:
        raise FrxError(f"{path} is not JSON ({error}); save a baseline with `frx analyze INPUT --json`") from None
    if isinstance(saved, dict) and isinstance(version := saved.get("schema_version"), int) and version > SCHEMA_VERSION:
        raise FrxError(f"{path} has schema version {version}, which is newer than this frx reads; upgrade frx")
    schema = json.loads(Path(__file__).with_name("report.schema.json").read_text("utf-8"))
    if mistake := next(jsonschema.Draft202012Validator(schema).iter_errors(saved), None):
        raise FrxError(f"{path} is not a report of `frx analyze --json`: {mistake.message[-160:]}")
    return dict(saved)


def judge_gate(
    evidence: Evidence,
    report: Report,
    fail_on: Collection[str],
    baseline: Json | None,
    max_regression: float | None,
    fails_if_inconclusive: bool = False,
) -> Gate:
    document = report.to_dict()
    known = _known_before(baseline, document) if baseline else set()
    worthwhile = evidence.facts.gpus[0].limits["worthwhile_saving"]
    results = []
    for finding in report.findings:
        if finding.kind != "cause" and finding.rule not in fail_on:
            continue
        is_new = None if baseline is None else (finding.kernel_index, finding.rule) not in known
        matters = finding.saving is None or finding.saving >= worthwhile
        chosen = [rule for rule in (finding.rule, *finding.explains) if rule in fail_on]
        reason = (
            f"--fail-on {chosen[0]}"
            if chosen
            else "new"
            if is_new
            else "found"
            if matters and not (baseline or fail_on)
            else None
        )
        ignored = _is_ignored(finding, report, evidence.texts)
        results.append(
            Result(
                finding.rule,
                finding.kernel,
                finding.message,
                finding.locations,
                None if ignored else reason,
                ignored,
                is_new,
            )
        )
    if baseline:
        results += _regressions(evidence, baseline, document, max_regression)
    if fails_if_inconclusive:
        results = [replace(one, reason=INCONCLUSIVE) if one.is_inconclusive else one for one in results]
    return Gate(not any(result.reason for result in results), tuple(results), _warnings(evidence, report, fail_on))


def _known_before(baseline: Json, document: Json) -> set[tuple[int | None, str]]:
    known: set[tuple[int | None, str]] = {(None, f["rule"]) for f in baseline["findings"] if f["kernel"] is None}
    for old, new in match_kernels(baseline["kernels"], document["kernels"]):
        at = next(at for at, kernel in enumerate(document["kernels"]) if kernel is new)
        known |= {
            (at, rule)
            for finding in causes_of(baseline, old).values()
            for rule in (finding["rule"], *finding["explains"])
        }
    return known


def _regressions(evidence: Evidence, baseline: Json, document: Json, most: float | None) -> list[Result]:
    comparison = compare(Side("the baseline", baseline), Side("the input", document), evidence.facts)
    if most is not None and comparison.speedup is None:
        needed = "steps on both sides or on neither" if comparison.run else "measured times of matching kernels"
        raise FrxError(f"--max-regression cannot compare the input with the baseline: it needs {needed}")
    results = []
    for pair in [comparison.run] if comparison.run else comparison.kernels:
        later = next((kernel for kernel in document["kernels"] if kernel["name"] == pair.after), None)
        findings = [
            f for f in document["findings"] if later and f["kernel"] == pair.after and f["rule"] in pair.remaining
        ]
        faulty = {measure["fact"] for finding in findings for measure in finding["evidence"] if measure["predicted"]}
        for change in (change for change in pair.regressed if change.fact in faulty):
            message = f"{change.title} went from {change.before:.3g} to {change.after:.3g}."
            results.append(
                Result(
                    REGRESSION, pair.after, message, (Location(later["file"], later["line"]),) if later else (), "worse"
                )
            )
        advice = "Profile more launches to narrow that down."
        if pair.timing and pair.after is None and document["steps"]:
            tolerance = evidence.facts.gpus[0].limits["same_time"] if most is None else most
            advice = steps_to_record([baseline["steps"], document["steps"]], pair.timing, tolerance)
        if pair.timing and (slowdown := _slowdown(pair.after, pair.timing, most, advice)):
            results.append(slowdown)
    return results


def _slowdown(kernel: str | None, timing: Timing, most: float | None, advice: str) -> Result | None:
    """Judge a time. One that is over the tolerance fails even if it is unsure, and one within it then warns."""
    growth, least, greatest = (1 / speedup - 1 for speedup in (timing.speedup, timing.high, timing.low))
    is_over = timing.verdict == "slower" if most is None else growth > most + _ROUNDING
    if is_over and least > 0:
        return Result(REGRESSION, kernel, f"It takes {growth:.1%} longer than in the baseline.", (), "slower")
    is_open = timing.verdict == "inconclusive" if most is None else greatest > most + _ROUNDING
    if not is_open:
        return None
    message = f"It is inconclusive: the time changed by {growth:+.1%}, and may have by {least:+.1%} to {greatest:+.1%}."
    return Result(
        REGRESSION, kernel, f"{message} {advice}", (), INCONCLUSIVE if is_over else None, is_inconclusive=True
    )


def _is_ignored(finding: Finding, report: Report, texts: Mapping[str, str]) -> bool:
    """By a comment at the kernel's definition, or at each of the finding's lines, or just above."""

    def covers(file: str | None, line: int | None, text: str | None = None) -> bool:
        lines = texts.get(file or "", "").split("\n")[: line or 0]
        near = [text or "", *lines[-1:]]
        for above in reversed(lines[:-1]):
            if not above.lstrip().startswith(("//", "/*", "template")):
                break
            near.append(above)
        return any(finding.rule in re.split(r"[\s,]+", listed) for one in near for listed in _IGNORE.findall(one))

    kernel = None if finding.kernel_index is None else report.kernels[finding.kernel_index]
    at_lines = bool(finding.locations) and all(
        covers(place.file, place.line, place.text) for place in finding.locations
    )
    return at_lines or bool(kernel and covers(kernel.file, kernel.line))


def _warnings(evidence: Evidence, report: Report, fail_on: Collection[str]) -> tuple[str, ...]:
    warnings = [note.message for note in report.notes if note.id not in NOT_ABOUT_TIMES]
    named = (
        name
        for text in evidence.texts.values()
        for listed in _IGNORE.findall(text)
        for name in re.findall(r"\w+", listed)
    )
    rules = evidence.facts.book.rules
    warnings += [
        f'An ignore comment names no rule: "{name}"{did_you_mean(name, rules)}'
        for name in dict.fromkeys(named)
        if name not in rules
    ]
    for rule in map(evidence.facts.book.rule, fail_on):
        if rule.id in evidence.facts.book.disabled or not any(
            detector.layer in report.layers for detector in rule.detectors
        ):
            layers = " or ".join(detector.layer for detector in rule.detectors)
            raise FrxError(
                f"--fail-on {rule.id} could never fail here: the rule is disabled, or needs {layers} evidence"
            )
        if open_in := [
            kernel.label for kernel in report.kernels if any(entry.rule == rule.id for entry in kernel.undecided)
        ]:
            warnings.append(f"{rule.id} could not be decided for {', '.join(open_in[:5])}.")
    return tuple(warnings)
