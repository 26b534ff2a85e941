"""`frx view`."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
from typing import Any

from frx import api
from frx.api.options import AnalysisOptions
from frx.cli import keywords, options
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
    if args.inputs:
        page = api.view(args.inputs, html=args.html, kernel=args.kernel, **keywords.analysis(args))
        _open(page.resolve().as_uri(), args)
    elif args.html:
        args.parser.error("--html needs an INPUT")
    else:
        _serve(args)


def _serve(args: argparse.Namespace) -> None:
    from frx.serve import DropServer

    api.rules(**keywords.rules(args))  # a mistake in them is named now, and not at the first drop
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for_drops: AnalysisOptions = {**keywords.analysis(args), "listener": None, "jobs": 1, "cluster": None}
    server = DropServer(args.port, int(args.max_mb * 1e6), args.kernel, for_drops)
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
