"""`frx facts`."""

from __future__ import annotations

import argparse
import sys
from itertools import chain
from typing import Any

from frx.cli import options
from frx.cli.terminal import say


def register(commands: Any) -> None:
    parser = options.add_command(
        commands, "facts", run, "print the fact table of an input", "frx facts profile.csv --csv"
    )
    options.add_inputs(parser)
    parser.add_argument("--csv", action="store_true", help="print CSV, in seconds, bytes and ratios from 0 to 1")
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    from frx.render.formats import clip, printable
    from frx.render.tables import write_csv
    from frx.table.table import FLAT_COLUMNS

    evidence = options.evidence_from(args)
    for note in evidence.notes:
        say(f"note: {note.message}")
    rows = evidence.facts.derive_all().flat()
    if args.csv:
        write_csv(sys.stdout, chain([FLAT_COLUMNS], rows))
        return
    current = None
    for scope, entity, name, value, unit, layer, origin in rows:
        if current != (scope, entity):
            current = (scope, entity)
            print(printable(f"{scope} {entity}"))
        shown = f"{value:.6g}" if isinstance(value, float) else value
        print(printable(f"  {name:36} {shown:>12} {unit:9} {layer:8} {clip(origin, 70)}"))
