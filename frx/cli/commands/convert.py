"""`frx convert`."""

from __future__ import annotations

import argparse
from typing import Any

from frx import api
from frx.cli import options
from frx.cli.terminal import TerminalListener


def register(commands: Any) -> None:
    summary = "turn an Nsight Systems report into a trace that Perfetto opens"
    parser = options.add_command(commands, "convert", run, summary, "frx convert report.nsys-rep -o trace.json.gz")
    parser.add_argument("input", metavar="INPUT", help="a .nsys-rep, its SQLite export, or a PyTorch trace to repair")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="default: INPUT's name with .json.gz; .json is not packed"
    )
    parser.add_argument("-d", "--output-dir", metavar="DIR", help="default: beside INPUT")
    parser.add_argument("-a", "--activity-types", metavar="LIST", help="default: kernel,nvtx,nvtx-kernel,cuda-api")
    parser.add_argument("--no-metadata", action="store_true", help="leave out the names of processes and threads")
    parser.add_argument("--keep-sqlite", action="store_true", help="keep the SQLite export beside the output")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not print the output's path")
    parser.add_argument("-v", "--python-fallback", dest="unused", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    from frx.render.chrome_trace import ACTIVITIES, SKIPPED_ACTIVITIES

    activities = [word.strip() for word in args.activity_types.split(",")] if args.activity_types else ACTIVITIES
    for name in activities:
        if name not in (*ACTIVITIES, *SKIPPED_ACTIVITIES):
            args.parser.error(f"unknown activity type {name!r}; there are {', '.join(ACTIVITIES)}")
    output = api.convert(
        args.input,
        args.output,
        output_dir=args.output_dir,
        activities=activities,
        metadata=not args.no_metadata,
        keep_sqlite=args.keep_sqlite,
        listener=TerminalListener(),
    )
    if not args.quiet:
        print(output)
