"""`frx compare`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import options
from frx.cli.terminal import echo, say, use_colour
from frx.outputs import check_output, output_file

if TYPE_CHECKING:
    from frx.report.compare import Side
    from frx.rulebook.setup import Setup

_SIDES = (("before", "baseline", "a"), ("after", "optimized", "b"))
_LAYERS = ("source", "ptx", "ncu")


def register(commands: Any) -> None:
    summary = "say what a change resolved, what is new, and how much faster it is"
    parser = options.add_command(commands, "compare", run, summary, "frx compare before.csv after.csv")
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="two or more of one kind; the first is the baseline")
    parser.add_argument("--with-ncu", action="store_true", help="build each program with nvcc, and profile it")
    add_pair_options(parser)
    options.add_report_options(parser)
    options.add_html_option(parser)
    options.add_ncu_filters(parser)
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def add_pair_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the two sides of a comparison")
    for side, synonym, letter in _SIDES:
        group.add_argument(f"--{side}", f"--{synonym}", metavar="INPUT")
        group.add_argument(f"--{side}-source", metavar="FILE")
        group.add_argument(f"--{side}-ptx", metavar="FILE")
        group.add_argument(f"--{side}-ncu", f"--ncu-{letter}", metavar="FILE")
        group.add_argument(f"--{side}-label", f"--label-{letter}", metavar="TEXT")


def has_pair(args: argparse.Namespace) -> bool:
    return any(
        getattr(args, name) for side, _, _ in _SIDES for name in (side, *(f"{side}_{layer}" for layer in _LAYERS))
    )


def run(args: argparse.Namespace) -> None:
    groups = _groups(args)
    setup = options.setup_from(args)
    if args.html:
        check_output(Path(args.html))

    from frx.render.templates import render
    from frx.report.compare import compare
    from frx.report.comparison import comparison_document

    labels = [group[0] for group in groups]
    labels[0], labels[-1] = args.before_label or labels[0], args.after_label or labels[-1]
    # Only the baseline can be a saved report, since the targets are looked up in the later side's facts.
    baseline, *later = (
        _side(args, setup, label, group, not at) for at, (label, group) in enumerate(zip(labels, groups, strict=True))
    )
    comparisons = [compare(baseline, side, side.facts) for side in later if side.facts]
    if args.html and later[-1].whole:
        from frx.render.html import comparison_page

        with output_file(Path(args.html)) as file:
            file.write(comparison_page(comparisons, later[-1].whole))
        say(f"wrote {args.html}")
    if args.json:
        sys.stdout.write(render("evidence.json", report=comparison_document(comparisons)))
    else:
        sys.stdout.write(render("compare.txt", use_colour(), comparisons=comparisons, everything=args.all))


def _groups(args: argparse.Namespace) -> list[list[str]]:
    """The files of each side."""
    named = [[getattr(args, side), *(getattr(args, f"{side}_{layer}") for layer in _LAYERS)] for side, _, _ in _SIDES]
    if args.inputs and (args.before or args.after or (len(args.inputs) != 2 and has_pair(args))):
        args.parser.error(
            "give the sides either as inputs or with --before and --after; options for a side need exactly two"
        )
    groups = [[name] for name in args.inputs] or [[], []]
    groups[0] += filter(None, named[0])
    groups[-1] += filter(None, named[1])
    if len(groups) < 2 or not all(groups):
        args.parser.error("give two or more inputs to compare")
    return groups


def _side(args: argparse.Namespace, setup: Setup, label: str, files: list[str], may_be_saved: bool) -> Side:
    import tempfile

    from frx.cli import analyze
    from frx.readers.sniff import is_saved_report
    from frx.report.compare import Side
    from frx.report.gate import read_saved_report

    if may_be_saved and len(files) == 1 and is_saved_report(Path(files[0])):
        return Side(label, read_saved_report(Path(files[0])))
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        profiled = [_profile(args, setup, Path(files[0]), Path(folder))] if getattr(args, "with_ncu", False) else []
        evidence = options.evidence_from(args, [*files, *profiled], setup)
    report = analyze.judged(evidence, args)
    return Side(label, report.to_dict(), evidence.facts, report)


def _profile(args: argparse.Namespace, setup: Setup, source: Path, folder: Path) -> Path:
    from frx.collect.build import build_program
    from frx.collect.ncu_run import profile_fully, require_ncu

    require_ncu()
    static = options.static_from(args)
    flags = static.compile.nvcc_words() if static else []
    target = setup.model.cc + setup.model.suffix if setup.model and setup.model.cc else None
    program = build_program(source, folder / "program", target, flags)
    return profile_fully(
        setup, options.filters_from(args), [str(program)], folder / f"the profile of {source.name}", echo
    )
