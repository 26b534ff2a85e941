"""`frx ncu-command`."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from frx.cli import options
from frx.cli.terminal import say
from frx.outputs import check_output

WORKLOAD_COMMAND = "ncu-command"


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
    from frx.collect.ncu_command import PLACEHOLDER, PROFILE_SUFFIXES, awkward_words, with_environment, wrapper_script
    from frx.collect.ncu_plan import plan_profile
    from frx.device.tools import find_ncu, find_program, why_no_ncu
    from frx.rulebook.ncu_metrics import EVERY_PRESET, FULL

    setup = options.setup_from(args)
    book = setup.book
    if args.list:
        presets = {name: text for name, text in book.presets.items() if name != EVERY_PRESET}
        print(
            json.dumps(presets, indent=2)
            if args.json
            else "\n".join(f"{name:10} {text}" for name, text in presets.items())
        )
        return
    preset = args.preset or args.named_preset or FULL
    workload = list(args.workload or PLACEHOLDER)
    ncu = find_ncu()
    plan = plan_profile(setup, preset, options.filters_from(args), ncu)
    if args.output:
        check_output(Path(args.output), PROFILE_SUFFIXES)
    for note in plan.notes:
        say(f"note: {note}")
    # sudo searches neither the toolkit's folder nor a virtual environment's.
    if program := find_program(workload[0]):
        workload[0] = str(program)
    elif args.workload:
        say(f"warning: {workload[0]} was not found here, so its path is left as given")
    if not ncu:
        say(f"warning: {why_no_ncu()}; under sudo, ncu needs its full path")
    words = with_environment([str(ncu or "ncu"), *plan.options, *workload])
    shell = shlex.join(words) + (f" > {shlex.quote(args.output)}" if args.output else "")
    if args.json:
        described = {"preset": preset, "description": book.presets[preset], "chips": plan.chips}
        print(
            json.dumps(
                described
                | {
                    "metrics": plan.request.metrics,
                    "sections": plan.request.sections,
                    "command": words,
                    "shell": shell,
                },
                indent=2,
            )
        )
    elif args.shell or args.output or sys.stdout.isatty():  # from a terminal it can only be pasted
        print(shell)
    elif not (awkward := awkward_words(words)):
        print(" ".join(words))
    else:
        script = wrapper_script(words)
        say(f"{awkward[0]!r} would not survive $(...), so the command is in {script[-1]}; --shell prints it quoted")
        print(" ".join(script))
