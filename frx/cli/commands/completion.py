"""`frx completion`."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from typing import Any

from frx.cli import options

_FILES = ("FILE", "INPUT", "PATH", "PROGRAM", "RUN", "SOURCE", "KERNEL.cu")


def register(commands: Any) -> None:
    summary = "print a script that completes frx's commands in a shell"
    parser = options.add_command(commands, "completion", run, summary, "frx completion bash")
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def every_parser(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for child in action.choices.values():
                yield from every_parser(child)


def run(args: argparse.Namespace) -> None:
    import shtab

    root = args.whole_parser()
    for parser in every_parser(root):
        for action in parser._actions:
            if action.metavar in (*_FILES, "DIR"):
                action.complete = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE  # type: ignore[attr-defined]
    # As shtab writes a list of inputs for zsh, only the first is completed.
    print(re.sub(r'"\(\*\)::?', '"*:', shtab.complete(root, args.shell)))
