"""`frx check`."""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path
from typing import Any

from frx.cli import analyze, options
from frx.cli.terminal import say, use_colour
from frx.outputs import output_file, peek

GATE_FAILED = 3


def register(commands: Any) -> None:
    summary = "exit 3 on a finding or a regression, for CI and pre-commit"
    parser = options.add_command(
        commands, "check", run, summary, "frx check src/*.cu --fail-on register_spills --sarif frx.sarif"
    )
    options.add_inputs(parser)
    parser.add_argument("--fail-on", action="append", default=[], metavar="RULE,...", help="fail on these rules")
    parser.add_argument("--baseline", metavar="FILE", help="a saved --json report: fail on what is new or slower")
    parser.add_argument("--max-regression", type=_share, metavar="5%", help="how much slower than the baseline may be")
    parser.add_argument("--fail-inconclusive", action="store_true", help="fail if a regression cannot be ruled out")
    parser.add_argument("--sarif", metavar="FILE", help="also write SARIF 2.1.0")
    parser.add_argument("--json", action="store_true", help="print the report, with the gate's results, as JSON")
    parser.add_argument("--kernel", metavar="REGEX", help="only the kernels whose name matches")
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def _share(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < (math.inf if text.endswith("%") else 1):
        raise argparse.ArgumentTypeError(f"write a percentage such as 5%, or a share such as 0.05, not {text!r}")
    return value / 100 if text.endswith("%") else value


def run(args: argparse.Namespace) -> int:
    if args.max_regression is not None and not args.baseline:
        args.parser.error("--max-regression needs --baseline")
    if args.fail_inconclusive and not args.baseline:
        args.parser.error("--fail-inconclusive needs --baseline")
    setup = options.setup_from(args)

    from frx.inputs import NoKernelsError
    from frx.render.sarif import sarif_log
    from frx.render.templates import render
    from frx.report.gate import Gate, judge_gate, read_saved_report

    fail_on = [setup.book.rule(name.strip()).id for names in args.fail_on for name in names.split(",")]
    baseline = read_saved_report(Path(args.baseline)) if args.baseline else None
    try:
        evidence = options.evidence_from(args, setup=setup)
    except NoKernelsError as error:  # pre-commit hands over headers and host code too
        gate, document = Gate(True, (), (f"{error}.",)), {}
    else:
        report = analyze.judged(evidence, args)
        gate = judge_gate(evidence, report, fail_on, baseline, args.max_regression, args.fail_inconclusive)
        document = report.to_dict()
    for warning in gate.warnings:
        say(f"note: {warning}")
    if gate.passed and any(result.is_inconclusive for result in gate.results):
        say("warning: the times are inconclusive, so a regression is not ruled out; --fail-inconclusive fails on that")
    if args.sarif:
        path = Path(args.sarif)
        with output_file(path, [path.suffix] if "sarif-" in peek(path, 200) else []) as file:
            file.write(render("evidence.json", report=sarif_log(gate, setup.book, args.inputs[0])))
    sys.stdout.write(
        render("evidence.json", report=document | {"gate": gate})
        if args.json
        else render("check.txt", use_colour(), gate=gate)
    )
    return 0 if gate.passed else GATE_FAILED
