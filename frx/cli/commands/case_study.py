"""`frx case-study`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import GATE_FAILED, show, show_json, show_line

if TYPE_CHECKING:
    from frx.api.cases import CaseStudy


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
    options.add_timing_options(running)
    options.add_ncu_filters(running)
    options.add_code_options(running)
    options.add_rulebook_options(running)


def _list(args: argparse.Namespace) -> None:
    cases = api.case_studies(args.root)
    if args.json:
        entries = [{"name": case.name, "title": case.title, "rules": case.detected_before} for case in cases]
        show_json({"schema_version": 1, "cases": entries})
        return
    width = max(len(case.name) for case in cases)
    for case in cases:
        show_line(f"{case.name:{width}}  {case.title}")


def _run(args: argparse.Namespace) -> int:
    def show_study(study: CaseStudy) -> None:
        if args.json:
            show_json(study.validation)
        else:
            show("case_study.txt", validation=study.validation, comparison=study.comparison)

    study = api.case_study(
        args.target,
        root=args.root,
        out=None if args.no_artifacts else args.out,
        artifacts=not args.no_artifacts,
        emit_readme=args.emit_readme,
        on_result=show_study,
        **keywords.rules(args),
        **keywords.code(args),
        **keywords.ncu(args),
        **keywords.timing(args),
    )
    return 0 if study.passed else GATE_FAILED
