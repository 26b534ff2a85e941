"""`frx suggest`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import ask, options
from frx.cli.terminal import say
from frx.outputs import output_file

if TYPE_CHECKING:
    from frx.ask.endpoint import Endpoint
    from frx.collect.refine import Round
    from frx.collect.suggest import Suggestion


def register(commands: Any) -> None:
    summary = "propose markers where a run has most unexplained time"
    parser = options.add_command(commands, "suggest", run, summary, "frx suggest runs/my-run -o markers.yaml")
    parser.add_argument("input", metavar="RUN", help="a folder or zip of frx collect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write markers.yaml here (default: print it)")
    ask.add_options(parser, "send the hot lines and the source around them to a model, which proposes more")
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    endpoint, setup = ask.endpoint_of(args), options.setup_from(args)
    from frx.collect.refine import Round
    from frx.inputs import timeline_settings

    recorded = Round(Path(args.input), timeline_settings(setup))
    suggestions = recorded.suggestions()
    for file in recorded.sources.unusable:
        say(f"warning: {file} changed since the run, or cannot be read, and gets no marker")
    try:
        suggestions += _proposals(endpoint, recorded, suggestions, args.ask) if endpoint else []
    finally:  # frx's own do not depend on the model
        _give(suggestions, recorded, args.output)


def _proposals(endpoint: Endpoint, recorded: Round, own: list[Suggestion], question: str) -> list[Suggestion]:
    from frx.ask.markers import marker_prompt, proposed_markers

    say(f"asking {endpoint.host}")
    accepted, refused = proposed_markers(
        "".join(endpoint.answer(marker_prompt(recorded, own, question))), recorded, own
    )
    for reason in refused:
        say(f"the model's {reason}")
    say(f"the model proposed {len(accepted)} new marker(s) that hold")
    return accepted


def _give(suggestions: list[Suggestion], recorded: Round, output: str | None) -> None:
    from frx.collect.suggest import markers_text, place_name
    from frx.render.templates import render

    if not output:
        print(markers_text(suggestions, Path()), end="")
        return
    with output_file(Path(output), [".yaml", ".yml"]) as file:
        file.write(markers_text(suggestions, Path(output).parent))
    command = shlex.join(
        ["frx", "collect", "--markers", output, "--", *(recorded.manifest.command or ["python", "train.py"])]
    )
    print(render("suggest.txt", suggestions=[(place_name(one), one) for one in suggestions], command=command), end="")
