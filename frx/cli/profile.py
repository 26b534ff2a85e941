"""`frx profile`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import analyze, explain, options
from frx.cli.terminal import echo, progress_line, say
from frx.errors import FrxError
from frx.outputs import binary_output, check_output

if TYPE_CHECKING:
    from frx.report.evidence import Evidence

WORKLOAD_COMMAND = "profile"


def register(commands: Any) -> None:
    summary = "run a program under ncu and diagnose it, or diagnose a saved profile"
    parser = options.add_command(commands, "profile", run, summary, "frx profile --launch-count 5 -- ./my_binary")
    options.add_inputs(parser, "*")
    parser.add_argument("--ncu", action="append", default=[], metavar="FILE", help="a saved Nsight Compute file")
    parser.add_argument("--ptx", action="append", default=[], metavar="FILE", help="a PTX file, judged without a GPU")
    parser.add_argument("--preset", default="full", help="what to collect (default: full); see ncu-command --list")
    parser.add_argument("--out", metavar="FILE", help="keep ncu's CSV")
    parser.add_argument("--explain", action="store_true", help="also write the files of `frx explain`")
    parser.add_argument("--explain-out", metavar="DIR", help="where to write them (default: here)")
    options.add_report_options(parser)
    options.add_html_option(parser)
    options.add_ncu_filters(parser)
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    saved = [*args.ncu, *args.ptx, *args.inputs]
    if bool(saved) == bool(args.workload):
        args.parser.error("give either a saved profile (--ncu FILE) or a program to run (-- ./my_binary)")
    live_only = {"--out": args.out, "--kernel-name": args.kernel_name, "--launch-skip": args.launch_skip}
    live_only |= {"--launch-count": args.launch_count, "--ncu-arg": args.ncu_arg}
    if saved and (unused := [name for name, value in live_only.items() if value]):
        say(f"warning: {', '.join(unused)} only applies to a live run; --kernel REGEX selects among saved kernels")
    evidence = options.evidence_from(args, saved, draws=bool(args.html)) if saved else _live(args)
    report = analyze.judged(evidence, args)
    analyze.show(report, args)
    analyze.write_html(evidence, report, args)
    if args.explain or args.explain_out:
        for path in explain.write_brief(report, Path(args.explain_out or "."), everything=args.all):
            say(f"wrote {path}")


def _live(args: argparse.Namespace) -> Evidence:
    import shutil
    import tempfile
    from dataclasses import replace

    from frx.collect.ncu_command import PROFILE_SUFFIXES
    from frx.collect.ncu_plan import plan_profile
    from frx.collect.ncu_run import require_ncu, run_ncu
    from frx.inputs import gather
    from frx.rulebook.ncu_metrics import preset_facts
    from frx.secrets import hide_in_command
    from frx.table.table import Note

    setup = options.setup_from(args)
    preset_facts(setup.book, args.preset)  # a misspelt preset is named even where there is no ncu
    filters = options.filters_from(args)
    ncu = require_ncu()
    plan = plan_profile(setup, args.preset, filters, ncu)
    keep = Path(args.out) if args.out else None
    if keep and keep.is_dir():
        raise FrxError(f"--out takes a file, and {keep} is a directory")
    if args.html:
        check_output(Path(args.html))
    if keep:
        check_output(keep, PROFILE_SUFFIXES)
        keep.parent.mkdir(parents=True, exist_ok=True)
    for note in plan.notes:
        say(f"note: {note}")
    # Beside the file to keep, so that a place that cannot be written fails before the run and not after it.
    with tempfile.TemporaryDirectory(prefix=".frx-", dir=keep.parent if keep else None) as folder:
        output = Path(folder) / "ncu's output"
        status = run_ncu(ncu, plan.options, args.workload, output, echo)
        try:
            with progress_line() as progress:
                evidence = gather([output], setup, progress)
        except FrxError as error:
            raise FrxError(str(error).replace(str(output), f"the output of ncu (exit status {status})")) from None
        if keep:
            with output.open("rb") as profile, binary_output(keep, PROFILE_SUFFIXES) as file:
                shutil.copyfileobj(profile, file)
    notes = []
    if status:
        notes.append(Note("ncu_failed", f"ncu ended with status {status}, so launches may be missing."))
    if filters.default_count and evidence.facts.table.size("launch") >= filters.default_count:
        message = (
            f"Only the first {filters.default_count} launches were profiled, and they may all be of the start-up. "
        )
        notes.append(Note("launch_limit", message + "Move on with --launch-skip, or choose with --kernel-name."))
    return replace(
        evidence,
        inputs=(keep.name,) if keep else (),
        notes=(*evidence.notes, *notes),
        workload=hide_in_command(args.workload),
        profiles=(str(keep),) if keep else (),
    )
