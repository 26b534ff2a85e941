"""`frx suggest`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import show

if TYPE_CHECKING:
    from frx.api.markers import Suggestions


def register(commands: Any) -> None:
    summary = "propose markers where a run has most unexplained time"
    parser = options.add_command(commands, "suggest", run, summary, "frx suggest runs/my-run -o markers.yaml")
    parser.add_argument("input", metavar="RUN", help="a folder or zip of frx collect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write markers.yaml here (default: print it)")
    options.add_model_options(parser, "send the hot lines and the source around them to a model, which proposes more")
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    api.suggest(
        args.input,
        output=args.output,
        endpoint=keywords.endpoint(args),
        question=args.ask or "",
        on_result=_show,
        **keywords.rules(args),
    )


def _show(suggestions: Suggestions) -> None:
    from frx.collect.suggest import place_name

    if suggestions.command is None:
        print(suggestions.text, end="")
        return
    placed = [(place_name(marker), marker) for marker in suggestions.markers]
    show("suggest.txt", suggestions=placed, command=suggestions.command)
