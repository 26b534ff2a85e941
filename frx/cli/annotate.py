"""`frx annotate`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import options
from frx.cli.terminal import echo, progress_line, say, use_colour
from frx.errors import FrxError
from frx.outputs import check_output, output_file

if TYPE_CHECKING:
    from frx.readers.profile import Profile
    from frx.rulebook.model import Rulebook

WORKLOAD_COMMAND = "annotate"
FILTER_CHOICES = ("access", "stall", "warning")


def register(commands: Any) -> None:
    summary = "show the hot instructions of a report or source page, or of a live run"
    parser = options.add_command(commands, "annotate", run, summary, "frx annotate report.ncu-rep -o annotated.csv")
    options.add_inputs(parser, "*")
    parser.add_argument(
        "--filter", choices=FILTER_CHOICES, help="keep only instructions with this warning, or with any"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write CSV, with every counter; - is standard output")
    parser.add_argument("--ncu-path", metavar="PROGRAM", help="the ncu for a live run")
    options.add_ncu_filters(parser)
    options.add_rulebook_options(parser)
    parser.set_defaults(target_processes=None)


def run(args: argparse.Namespace) -> None:
    from frx.engine.assemble import assemble
    from frx.readers.ncu.read import read_profiles
    from frx.render.messages import write_message
    from frx.render.tables import annotation_rows, write_csv
    from frx.render.templates import render
    from frx.report.annotations import annotate
    from frx.report.commands import Commands
    from frx.report.findings import Describer

    if bool(args.inputs) == bool(args.workload):
        args.parser.error("give either a saved profile or a program to run (-- ./my_binary)")
    setup, inputs = options.setup_from(args), [Path(name) for name in args.inputs]
    if args.output and args.output != "-":
        check_output(Path(args.output), [".csv"])  # before a live run, and not after it
    with progress_line() as progress:
        profile = read_profiles(inputs, setup.book, progress) if inputs else _live(args, setup.book)
    describer = Describer(assemble(profile, setup), write_message, Commands(setup.book))
    launches = annotate(describer, profile, args.filter or (None if args.output else "warning"))
    for note in profile.notes:
        say(f"note: {note.message}")
    if args.output == "-":
        write_csv(sys.stdout, annotation_rows(launches))
    elif args.output:
        with output_file(Path(args.output), [".csv"]) as file:
            write_csv(file, annotation_rows(launches))
        say(f"wrote {sum(len(launch.lines) for launch in launches)} instructions to {args.output}")
    else:
        print(render("annotate.txt", use_colour(), launches=launches), end="")


def _live(args: argparse.Namespace, book: Rulebook) -> Profile:
    import contextlib
    import tempfile

    from frx.collect.ncu_plan import own_settings_off
    from frx.collect.ncu_run import SOURCE_PAGE, require_ncu, run_ncu
    from frx.device.ncu import installed_ncu
    from frx.readers.ncu.read import read_profiles

    ncu = require_ncu(args.ncu_path)
    filters = options.filters_from(args)
    for note in filters.default_notes():
        say(f"note: {note}")
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        page, report = Path(folder) / "ncu's output", Path(folder) / "report.ncu-rep"
        words = [*SOURCE_PAGE, *own_settings_off(installed_ncu(ncu)), "--import-source", "yes", "--export", str(report)]
        words += filters.words()
        status = run_ncu(ncu, words, args.workload, page, echo)
        try:
            profile = read_profiles([page], book)
        except FrxError as error:
            raise FrxError(str(error).replace(str(page), f"the output of ncu (exit status {status})")) from None
        # The SASS page has every counter, but only the report knows the source lines.
        with contextlib.suppress(FrxError):
            profile.take_places(read_profiles([report], book))
        return profile
