"""`frx refine`."""

from __future__ import annotations

import argparse
import shlex
from typing import Any

from frx.cli import collect, options
from frx.cli.terminal import say, use_colour

WORKLOAD_COMMAND = "refine"


def register(commands: Any) -> None:
    summary = "narrow a training step's time down to a few lines, in short runs"
    parser = options.add_command(
        commands, "refine", run, summary, "frx refine --rounds 3 --steps 30 -- python train.py"
    )
    parser.add_argument(
        "--rounds", type=options.whole_number(1), default=3, metavar="N", help="at most, in all (default: 3)"
    )
    parser.add_argument(
        "--steps", type=options.whole_number(5), default=30, metavar="N", help="of each round (default: 30)"
    )
    parser.add_argument("--resume", metavar="DIR", help="go on from the rounds in this folder")
    parser.add_argument("--json", action="store_true", help="print the lines as JSON")
    collect.add_folder_options(parser, "frx-refine")
    collect.add_trial_options(parser)
    collect.add_marker_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    collect.need_workload(args)
    setup = options.setup_from(args)
    import json
    from dataclasses import asdict

    from frx.collect.protection import describe_protection
    from frx.collect.record import Collected, Request, Trial
    from frx.collect.refine import refine
    from frx.collect.trials import trial_folder
    from frx.inputs import timeline_settings
    from frx.render.templates import render
    from frx.secrets import hide_in_command

    def finished(collected: Collected) -> None:
        report = collect.summarized(collected.bundle, args, setup)
        steps = report.steps.count if report.steps else 0
        say(f"{collected.bundle.folder}: {steps} steps, {report.primary or 'no verdict'}")
        for note in report.notes:
            if note.id in ("files_changed", "marker_refused", "recorder_failed"):
                say(f"warning: {note.message}")

    detail = collect.detail_of(args, mode="dev", profiler_steps=0)
    request = Request(
        args.workload, detail, collect.markers_from(args), trial=Trial(args.steps, writable=args.allow_writes)
    )
    folder = collect.folder_from(args)
    with trial_folder(folder, "refine", args.workload, bool(args.resume)):
        say(describe_protection())
        rounds, settled = refine(request, folder, args.rounds, timeline_settings(setup), finished)
    lines, paths = rounds[-1].hot_lines(), [str(one.path) for one in rounds]
    if args.json:
        print(
            json.dumps(
                {"schema_version": 1, "settled": settled, "rounds": paths, "lines": list(map(asdict, lines))}, indent=2
            )
        )
        return
    more = [
        "frx",
        "refine",
        "--resume",
        str(folder),
        "--rounds",
        str(len(rounds) + 1),
        *(f"--allow-writes={one}" for one in args.allow_writes),
        "--",
        *hide_in_command(args.workload),
    ]
    values = {
        "lines": lines,
        "last": shlex.quote(paths[-1]),
        "rounds": len(paths),
        "more": None if settled else shlex.join(more),
    }
    print(render("refine.txt", use_colour(), **values), end="")
