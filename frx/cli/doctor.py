"""`frx doctor`."""

from __future__ import annotations

import argparse
import json
import platform
from typing import Any

from frx.cli import options
from frx.version import __version__


def register(commands: Any) -> None:
    parser = options.add_command(commands, "doctor", run, "check the optional tools of this machine", "frx doctor")
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> None:
    from frx.device.doctor import examine
    from frx.readers.ncu.log import PERMISSION_REMEDY
    from frx.render.formats import printable, wrapped

    parts = examine(PERMISSION_REMEDY)
    if args.json:
        print(json.dumps([vars(part) for part in parts], indent=2))
        return
    print(f"frx {__version__} on Python {platform.python_version()}. Every part below is optional.")
    for part in parts:
        print(f"{ {True: '[ok]', False: '[ !]', None: '[--]'}[part.present] } {part.name}: {printable(part.detail)}")
        for label, text in (
            ("Without it: ", part.without),
            ("To mend: " if part.present is False else "", part.remedy),
        ):
            if text:
                print(f"     {wrapped(label + text, 5)}")
