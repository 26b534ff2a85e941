"""`frx doctor`."""

from __future__ import annotations

import argparse
import platform
from typing import Any

from frx import api
from frx.cli import options
from frx.cli.terminal import show_json, show_line
from frx.version import __version__

_MARKS = {True: "[ok]", False: "[ !]", None: "[--]"}


def register(commands: Any) -> None:
    parser = options.add_command(commands, "doctor", run, "check the optional tools of this machine", "frx doctor")
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> None:
    from frx.render.formats import wrapped

    parts = api.doctor()
    if args.json:
        show_json(parts)
        return
    print(f"frx {__version__} on Python {platform.python_version()}. Every part below is optional.")
    for part in parts:
        show_line(f"{_MARKS[part.present]} {part.name}: {part.detail}")
        if part.without:
            print(f"     {wrapped(f'Without it: {part.without}', 5)}")
        if part.remedy:
            remedy = f"To mend: {part.remedy}" if part.present is False else part.remedy
            print(f"     {wrapped(remedy, 5)}")
