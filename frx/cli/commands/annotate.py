"""`frx annotate`."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import show


def register(commands: Any) -> None:
    summary = "show the hot instructions of a report or source page, or of a live run"
    parser = options.add_command(commands, "annotate", run, summary, "frx annotate report.ncu-rep -o annotated.csv")
    options.add_inputs(parser, "*")
    parser.add_argument(
        "--filter", choices=options.ANNOTATION_FILTERS, help="keep only instructions with this warning, or with any"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write CSV, with every counter; - is standard output")
    parser.add_argument("--ncu-path", metavar="PROGRAM", help="the ncu for a live run")
    options.add_ncu_filters(parser)
    options.add_rulebook_options(parser)
    parser.set_defaults(target_processes=None)


def run(args: argparse.Namespace) -> None:
    from frx.render.tables import annotation_rows, write_csv

    if bool(args.inputs) == bool(args.workload):
        args.parser.error("give either a saved profile or a program to run (-- ./my_binary)")
    launches = api.annotate(
        args.inputs,
        workload=args.workload,
        only=args.filter or (None if args.output else "warning"),
        output=None if args.output == "-" else args.output,
        ncu_path=args.ncu_path,
        **keywords.rules(args),
        **keywords.ncu(args),
    )
    if args.output == "-":
        write_csv(sys.stdout, annotation_rows(launches))
    elif not args.output:
        show("annotate.txt", launches=launches)
