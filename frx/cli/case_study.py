"""`frx case-study`."""

from __future__ import annotations

import argparse
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import bench, options
from frx.cli.terminal import echo, say, use_colour
from frx.errors import FrxError
from frx.outputs import peek, write_together
from frx.paths import data_folder

if TYPE_CHECKING:
    from frx.bench.cases import Case, Validation
    from frx.report.comparison import Comparison
    from frx.report.model import Report


def register(commands: Any) -> None:
    summary = "prove a fix from end to end, on a slow and a fixed kernel"
    parser = options.add_command(commands, "case-study", None, summary, "frx case-study run uncoalesced_global_loads")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    listing = options.add_command(actions, "list", _list, "name the case studies", "frx case-study list")
    example = "frx case-study run uncoalesced_global_loads --emit-readme"
    running = options.add_command(actions, "run", _run, "validate one, and write its proof", example)
    for one in (listing, running):
        one.add_argument("--root", metavar="DIR", help="a folder of cases (default: frx's own)")
        one.add_argument("--json", action="store_true", help="print JSON")
    running.add_argument("target", metavar="CASE", help="a name, or a folder with case.yaml")
    running.add_argument("--out", metavar="DIR", help="default: artifacts/case_studies/NAME")
    running.add_argument("--emit-readme", action="store_true", help="also write a README.md")
    running.add_argument("--no-artifacts", action="store_true", help="write nothing")
    bench.add_timing_options(running)
    options.add_ncu_filters(running)
    options.add_code_options(running)
    options.add_rulebook_options(running)


def _root(args: argparse.Namespace) -> Path:
    return Path(args.root) if args.root else data_folder("kernels")


def _list(args: argparse.Namespace) -> None:
    from frx.bench.cases import list_cases
    from frx.render.formats import printable
    from frx.render.templates import render

    cases = list_cases(_root(args))
    if args.json:
        entries = [{"name": case.name, "title": case.title, "rules": case.detected_before} for case in cases]
        sys.stdout.write(render("evidence.json", report={"schema_version": 1, "cases": entries}))
        return
    for case in cases:
        print(printable(f"{case.name:{max(len(one.name) for one in cases)}}  {case.title}"))


def _run(args: argparse.Namespace) -> int:
    setup = options.setup_from(args)
    import tempfile

    from frx.bench.cases import check_rules, find_case, validate
    from frx.bench.pair import Pair, UnrunnableError
    from frx.render.templates import render

    case = find_case(args.target, _root(args))
    check_rules(case, setup.book)
    target, no_gpu = bench.find_target(setup)
    judged_as = setup if case.profiles else target.setup  # saved counters name their own GPU
    if not judged_as.model and not case.profiles and case.gpu_model:
        judged_as = replace(setup, model=setup.book.specs.model(case.gpu_model))
    args.with_ptx, labels, timed = not case.profiles, [source.name for source in case.sources], None
    compared = partial(bench.compared, args, judged_as, case.sources, labels=labels)
    before, after, comparison = compared(case.profiles)
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        try:
            if not target.device:
                raise UnrunnableError(no_gpu)
            pair = Pair(case.sources, bench.static_of(args), target, Path(folder), labels)
            timed = pair.bench(target.device, bench.plan_of(args, target))
        except UnrunnableError as error:
            say(f"not timed: {error}")
        try:
            if timed and timed.speedup and not case.profiles:
                before, after, comparison = compared(
                    tuple(pair.profile(at, options.filters_from(args), echo) for at in (0, 1))
                )
        except FrxError as error:
            say(f"no counters: {error}")
    comparison = comparison.without_times() if timed or not case.profiles else comparison
    validation = validate(case, before, after, comparison, timed)
    values: Any = {"validation": validation, "comparison": comparison}
    sys.stdout.write(
        render("evidence.json", report=validation) if args.json else render("case_study.txt", use_colour(), **values)
    )
    if not args.no_artifacts:
        _write_proof(args, case, (before, after), comparison, validation)
    return 0 if validation.passed else 3


def _write_proof(
    args: argparse.Namespace, case: Case, reports: tuple[Report, Report], comparison: Comparison, validation: Validation
) -> None:
    from frx.render.templates import render
    from frx.report.comparison import comparison_document

    folder = Path(args.out or Path("artifacts", "case_studies", case.name))
    sources = [source.read_text("utf-8", errors="replace") for source in case.sources]
    transcript = render("case_study.txt", validation=validation, comparison=comparison)
    files = {
        "case_study.txt": transcript,
        "diagnosis.txt": render("summary.txt", report=reports[0], everything=True),
        "diagnosis_after.txt": render("summary.txt", report=reports[1], everything=True),
        "llm_brief.txt": render("llm_prompt.txt", report=reports[0], sources=[(case.sources[0].name, sources[0])]),
        "evidence.json": render("evidence.json", report=reports[0]),
        "evidence_after.json": render("evidence.json", report=reports[1]),
        "compare.json": render("evidence.json", report=comparison_document([comparison])),
        "validation.json": render("evidence.json", report=validation),
    }
    readme = folder / "README.md"
    is_ours = "\n## Repeat it\n" in peek(readme, 1 << 20)
    if args.emit_readme and readme.exists() and not is_ours:
        raise FrxError(f"{readme} was not written by frx, and is kept; choose another folder with --out")
    if args.emit_readme or is_ours:  # an earlier one would tell of another run
        command = shlex.join(["frx", "case-study", "run", args.target, *["--root", args.root] * bool(args.root)])
        values: Any = {"case": case, "before": reports[0], "sources": sources, "transcript": transcript}
        files["README.md"] = render("case_study.md", command=command, **values)
    write_together({folder / name: text for name, text in files.items()})
    say(f"wrote {folder}")
