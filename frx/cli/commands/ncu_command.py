"""`frx ncu-command`."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import say, show_json, show_line


def register(commands: Any) -> None:
    summary = "print the ncu command that collects what the rules read"
    example = "sudo $(frx ncu-command -- ./my_binary) > profile.csv"
    parser = options.add_command(commands, "ncu-command", run, summary, example)
    parser.add_argument(
        "named_preset", nargs="?", metavar="PRESET", help="memory, tensor, occupancy, stalls or full (default)"
    )
    parser.add_argument("--preset", help="the same, as an option")
    parser.add_argument("--list", action="store_true", help="describe the presets")
    parser.add_argument("--shell", action="store_true", help="quote for pasting or eval, not for $(...)")
    parser.add_argument("-o", "--output", metavar="FILE", help="end the line with > FILE; implies --shell")
    parser.add_argument("--json", action="store_true", help="print the metrics and the command as JSON")
    options.add_ncu_filters(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    from frx.collect.ncu_command import awkward_words, wrapper_script
    from frx.rulebook.ncu_metrics import FULL

    if args.list:
        _list_presets(args)
        return
    result = api.ncu_command(
        args.workload,
        preset=args.preset or args.named_preset or FULL,
        output=args.output,
        **keywords.rules(args),
        **keywords.ncu(args),
    )
    if args.json:
        show_json(result)
    elif args.shell or args.output or sys.stdout.isatty():  # from a terminal it can only be pasted
        print(result.shell)
    elif awkward := awkward_words(result.command):
        script = wrapper_script(result.command)
        say(f"{awkward[0]!r} would not survive $(...), so the command is in {script[-1]}; --shell prints it quoted")
        print(*script)
    else:
        print(*result.command)


def _list_presets(args: argparse.Namespace) -> None:
    from frx.rulebook.ncu_metrics import EVERY_PRESET

    presets = {name: text for name, text in api.rules(**keywords.rules(args)).presets.items() if name != EVERY_PRESET}
    if args.json:
        show_json(presets)
        return
    for name, text in presets.items():
        show_line(f"{name:10} {text}")
