"""Case studies: a slow and a fixed source, and what frx is expected to say of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frx.bench.result import Bench
from frx.compare.model import Comparison
from frx.errors import FrxError, did_you_mean
from frx.report.model import SCHEMA_VERSION, Record, Report
from frx.rulebook.document import RulebookError, Spot, read_document
from frx.rulebook.model import Rulebook
from frx.rulebook.schema import checked_document

_FILES = ("case.yaml", "case_study.yaml")  # the second is Fournex's


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    description: str
    gpu_model: str | None
    sources: tuple[Path, Path]
    profiles: tuple[Path, ...]  # saved counters of both sides, or none
    detected_before: tuple[str, ...]
    resolved_after: tuple[str, ...]
    no_new_findings: bool
    spot: Spot


@dataclass(frozen=True)
class Check(Record):
    name: str
    passed: bool | None  # None if it was not made
    detail: str


@dataclass(frozen=True)
class CaseValidation(Record):
    name: str
    title: str
    passed: bool
    evidence: str  # the strongest: static, timing or counters
    checks: tuple[Check, ...]
    bench: Bench | None
    schema_version: int = SCHEMA_VERSION


def _case_file(folder: Path) -> Path | None:
    return next((folder / name for name in _FILES if (folder / name).is_file()), None)


def read_case(path: Path) -> Case:
    document = checked_document(read_document(path), "case")
    data, folder, expected = document.data, path.parent, document.data["expected"]
    name = data.get("name", folder.resolve().name)
    if Path(name).name != name or name.startswith("."):
        raise RulebookError([(Spot(document) / "name").problem("the name must be a plain folder name")])
    profiles = [data.get(key) for key in ("before_ncu", "after_ncu")]
    return Case(
        name,
        data.get("title", name),
        data.get("description", "").strip(),
        data.get("gpu_model"),
        (folder / data.get("bad_source", "bad.cu"), folder / data.get("good_source", "good.cu")),
        tuple(folder / one for one in profiles) if all(profiles) else (),
        tuple(expected["detected_before"]),
        tuple(expected.get("resolved_after", expected["detected_before"])),
        expected.get("no_new_findings", True),
        Spot(document) / "expected",
    )


def list_cases(root: Path) -> list[Case]:
    files = filter(None, map(_case_file, sorted(root.iterdir()))) if root.is_dir() else ()
    if not (cases := [read_case(file) for file in files]):
        raise FrxError(f"{root} holds no case study: a folder with bad.cu, good.cu and case.yaml")
    return cases


def find_case(target: str, root: Path) -> Case:
    if file := _case_file(Path(target)) or _case_file(root / target):
        return read_case(file)
    cases = {case.name: case for case in list_cases(root)}
    if target not in cases:
        hint = did_you_mean(target, cases) or "; `frx case-study list` names them, or give a folder with a case.yaml"
        raise FrxError(f'there is no case study "{target}"{hint}')
    return cases[target]


def check_rules(case: Case, book: Rulebook) -> None:
    for key in ("detected_before", "resolved_after"):
        for at, rule in enumerate(getattr(case, key)):
            try:
                book.rule(rule)
            except FrxError as error:
                raise RulebookError([(case.spot / key / at).problem(str(error))]) from None


def validate(case: Case, before: Report, after: Report, comparison: Comparison, bench: Bench | None) -> CaseValidation:
    checks = (*_finding_checks(case, before, after, comparison), *_bench_checks(bench))
    has_counters = all("ncu" in report.layers for report in (before, after))
    evidence = "counters" if has_counters else "timing" if bench and bench.speedup else "static"
    return CaseValidation(
        case.name, case.title, all(check.passed is not False for check in checks), evidence, checks, bench
    )


def _stores(report: Report) -> bool:
    return any(line.get("store_bytes") or line.get("atomics") for kernel in report.kernels for line in kernel.lines)


def _finding_checks(case: Case, before: Report, after: Report, comparison: Comparison) -> Iterator[Check]:
    found, still = ({finding.rule: finding for finding in report.findings} for report in (before, after))
    for rule in case.detected_before:
        detail = found[rule].status if rule in found else f"found instead: {', '.join(found) or 'nothing'}"
        yield Check(f"{rule} is found before", rule in found, detail)
    for rule in case.resolved_after:
        is_gone = rule not in still and any(rule in pair.resolved for pair in comparison.kernels)
        why_not = "it is still there" if rule in still else "undecided" if rule in found else "it was not there before"
        yield Check(f"{rule} is resolved after", is_gone, "ruled out" if is_gone else why_not)
    if _stores(before) and any(kernel.lines for kernel in after.kernels) and not _stores(after):
        yield Check("the fix still writes a result", False, "it stores nothing to global memory")
    if case.no_new_findings:
        new = [rule for pair in comparison.kernels for rule in pair.new]
        new += [one.rule for one in after.findings if one.kind == "cause" and one.kernel in comparison.added]
        # A cause that the first one hid was not brought in by the fix.
        uncovered = ", ".join(rule for pair in comparison.kernels for rule in pair.uncovered)
        yield Check(
            "nothing new is found", not new, ", ".join(new) or (f"uncovered: {uncovered}" if uncovered else "none")
        )


def _bench_checks(bench: Bench | None) -> Iterator[Check]:
    failure = bench and (bench.error or bench.candidate.reason)
    is_checked = bench is not None and bench.checked
    right = False if failure else is_checked or None
    yield Check("the answer is the same", right, failure or ("outputs agree" if is_checked else "not checked"))
    if bench and bench.speedup:
        yield Check("it is not slower", bench.verdict != "slower", f"{bench.verdict}, {bench.speedup:.3g}x")
    else:
        yield Check("it is not slower", None, "not timed")
