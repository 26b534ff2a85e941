"""`frx analyze`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import compare, options
from frx.cli.terminal import say, use_colour
from frx.outputs import output_file

if TYPE_CHECKING:
    from frx.report.evidence import Evidence
    from frx.report.model import Report


def register(commands: Any) -> None:
    parser = options.add_command(
        commands,
        "analyze",
        run,
        "diagnose profiles, traces, runs, GPU logs, CUDA source or PTX",
        "frx analyze profile.csv",
    )
    options.add_inputs(parser, "*")
    options.add_report_options(parser)
    options.add_html_option(parser)
    compare.add_pair_options(parser)
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    if compare.has_pair(args):
        compare.run(args)
    elif args.inputs:
        evidence = options.evidence_from(args, draws=bool(args.html))
        report = judged(evidence, args)
        write_html(evidence, report, args)
        show(report, args)
    else:
        args.parser.error("the following arguments are required: INPUT")


def judged(evidence: Evidence, args: argparse.Namespace) -> Report:
    from frx.render.messages import write_message
    from frx.report.build import build_report

    report = build_report(evidence, write_message, args.kernel)
    for note in report.notes:
        if note.id == "gpu_mismatch":
            say(f"warning: {note.message}")
    return report


def show(report: Report, args: argparse.Namespace) -> None:
    from frx.render.templates import render

    template = "evidence.json" if args.json else "summary.txt"
    sys.stdout.write(render(template, use_colour(), report=report, everything=args.all or args.kernel is not None))


def write_html(evidence: Evidence, report: Report, args: argparse.Namespace) -> None:
    if args.html:
        from frx.render.html import report_page

        with output_file(Path(args.html)) as file:
            file.write(report_page(evidence, report))
        say(f"wrote {args.html}")
