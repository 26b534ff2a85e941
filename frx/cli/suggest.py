"""`frx suggest`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import Any

from frx.cli import options
from frx.cli.terminal import output_file, say


def register(commands: Any) -> None:
    summary = "propose markers where a run has most unexplained time"
    parser = options.add_command(commands, "suggest", run, summary, "frx suggest runs/my-run -o markers.yaml")
    parser.add_argument("input", metavar="RUN", help="a folder or zip of frx collect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write markers.yaml here (default: print it)")
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    setup = options.setup_from(args)
    from frx.collect.refine import Round
    from frx.collect.suggest import markers_text, place_name
    from frx.inputs import timeline_settings
    from frx.render.templates import render

    recorded = Round(Path(args.input), timeline_settings(setup))
    suggestions = recorded.suggestions()
    for file in recorded.sources.unusable:
        say(f"warning: {file} changed since the run, or cannot be read, and gets no marker")
    if not args.output:
        print(markers_text(suggestions, Path()), end="")
        return
    with output_file(Path(args.output)) as output:
        output.write(markers_text(suggestions, Path(args.output).parent))
    command = shlex.join(
        ["frx", "collect", "--markers", args.output, "--", *(recorded.manifest.command or ["python", "train.py"])]
    )
    print(render("suggest.txt", suggestions=[(place_name(one), one) for one in suggestions], command=command), end="")
