"""`frx profile`."""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import say, show_report

_LIVE_ONLY = ("--out", "--kernel-name", "--launch-skip", "--launch-count", "--ncu-arg")


def register(commands: Any) -> None:
    summary = "run a program under ncu and diagnose it, or diagnose a saved profile"
    parser = options.add_command(commands, "profile", run, summary, "frx profile --launch-count 5 -- ./my_binary")
    options.add_inputs(parser, "*")
    parser.add_argument("--ncu", action="append", default=[], metavar="FILE", help="a saved Nsight Compute file")
    parser.add_argument("--ptx", action="append", default=[], metavar="FILE", help="a PTX file, judged without a GPU")
    parser.add_argument("--preset", default="full", help="what to collect (default: full); see ncu-command --list")
    parser.add_argument("--out", metavar="FILE", help="keep ncu's CSV")
    parser.add_argument("--explain", action="store_true", help="also write the files of `frx explain`")
    parser.add_argument("--explain-out", metavar="DIR", help="where to write them (default: here)")
    options.add_report_options(parser)
    options.add_html_option(parser)
    options.add_ncu_filters(parser)
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    saved = [*args.ncu, *args.ptx, *args.inputs]
    if bool(saved) == bool(args.workload):
        args.parser.error("give either a saved profile (--ncu FILE) or a program to run (-- ./my_binary)")
    unused = [flag for flag in _LIVE_ONLY if getattr(args, flag.removeprefix("--").replace("-", "_"))]
    if saved and unused:
        say(f"warning: {', '.join(unused)} only applies to a live run; --kernel REGEX selects among saved kernels")
    api.profile(
        saved,
        workload=args.workload,
        preset=args.preset,
        out=args.out or None,
        kernel=args.kernel,
        html=args.html or None,
        explain_out=keywords.brief_folder(args),
        everything=args.all,
        on_result=partial(show_report, as_json=args.json, everything=args.all or args.kernel is not None),
        **keywords.analysis(args),
        **keywords.ncu(args),
    )
