"""`frx view`."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Any

from frx.cli import analyze, options
from frx.cli.terminal import say


def register(commands: Any) -> None:
    summary = "open an input's report in the browser, or serve a page where files can be dropped"
    parser = options.add_command(commands, "view", run, summary, "frx view profile.csv")
    options.add_inputs(parser, "*")
    options.add_html_option(parser)
    parser.add_argument("--no-open", action="store_true", help="only print the address")
    parser.add_argument("--port", type=options.whole_number(0), default=0, metavar="N", help="default: a free one")
    parser.add_argument("--max-mb", type=options.positive, default=1000, metavar="N", help="of a drop (default: 1000)")
    parser.add_argument("--kernel", metavar="REGEX", help="only the kernels whose name matches")
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    import tempfile

    if args.inputs:
        evidence = options.evidence_from(args, draws=True)
        report = analyze.judged(evidence, args)
        args.html = args.html or Path(tempfile.mkdtemp(prefix="frx-"), "report.html")
        analyze.write_html(evidence, report, args)
        _open(Path(args.html).resolve().as_uri(), args)
        return
    if args.html:
        args.parser.error("--html needs an INPUT")
    setup = options.setup_from(args)
    from frx.serve import DropServer

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = DropServer(args.port, setup, int(args.max_mb * 1e6), args.scope)
    with server, contextlib.suppress(KeyboardInterrupt):
        say("serving on loopback; Ctrl-C ends it")
        _open(f"http://{server.hosts[0]}/", args)
        server.serve_forever()


def _open(address: str, args: argparse.Namespace) -> None:
    import webbrowser

    print(address, flush=True)
    # Without a display, a text browser would take over the terminal.
    has_screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if not args.no_open and not (has_screen and webbrowser.open(address)):
        say("no browser could be opened; open that address yourself")
