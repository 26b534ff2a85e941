"""`frx collect`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import analyze, explain, options
from frx.cli.terminal import PatientStream, say
from frx.errors import FrxError

if TYPE_CHECKING:
    from frx.collect.bundle import Bundle
    from frx.collect.settings import Detail
    from frx.recorder.markers import Marker
    from frx.report.model import Report
    from frx.rulebook.setup import Setup

WORKLOAD_COMMAND = "collect"


def register(commands: Any) -> None:
    summary = "record an unmodified training script, and diagnose it"
    parser = options.add_command(commands, "collect", run, summary, "frx collect --name my-run -- python train.py")
    add_folder_options(parser, "frx-run")
    parser.add_argument("--run-id", metavar="NAME", help="the folder's name, in place of --name")
    parser.add_argument(
        "--mode", choices=("dev", "production"), help="full detail (default), or bounded for a long job"
    )
    parser.add_argument("--backend", choices=("torch", "cupti"), help="what records the timeline (default: torch)")
    parser.add_argument(
        "--sample-interval-ms", type=options.whole_number(0), metavar="N", help="default: 1000; at least 100"
    )
    add_marker_options(parser)
    parser.add_argument(
        "--artifact-dir", action="append", metavar="DIR", help="import the traces written here; repeatable"
    )
    parser.add_argument("--no-profiler-import", action="store_true", help="import none of the script's own traces")
    parser.add_argument("--no-zip", action="store_true", help="write only the folder")
    parser.add_argument("--explain", action="store_true", help="also write the brief")
    parser.add_argument("--explain-out", metavar="DIR", help="where to write it (default: here)")
    options.add_rulebook_options(parser)


def add_folder_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--name", help=f"a new folder's name (default: {default}, numbered if that exists)")
    parser.add_argument("--out", default="runs", metavar="DIR", help="its parent (default: runs)")
    parser.set_defaults(default_name=default, scope="auto", jobs=None, cluster=None, kernel=None, json=False, all=False)


def add_trial_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-writes", action="append", default=[], type=Path, metavar="DIR",
        help="let trials really write here, as a launcher's log may need; repeatable",
    )  # fmt: skip


def add_marker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mark", action="append", default=[], metavar="PLACE",
        help="time FILE:40-52, MODULE:Class.method or MODULE:FUNCTION@CALL; repeatable",
    )  # fmt: skip
    parser.add_argument(
        "--markers", action="append", default=[], metavar="FILE", help="markers.yaml, or nCompass's JSON"
    )


def need_workload(args: argparse.Namespace) -> None:
    if not args.workload:
        args.parser.error("give the program after --, as in: -- python train.py")


def folder_from(args: argparse.Namespace) -> Path:
    from frx.collect.bundle import new_folder

    if resumed := getattr(args, "resume", None):
        return Path(resumed)
    name = getattr(args, "run_id", None) or args.name
    return new_folder(Path(args.out), args.default_name if name is None else name, may_number=name is None)


def detail_of(args: argparse.Namespace, **flags: Any) -> Detail:
    from frx.collect.settings import detail_from

    if not args.config:
        return detail_from({}, **flags)
    from frx.rulebook.setup import read_config

    return detail_from(read_config(Path(args.config))[0].get("collect", {}), **flags)


def markers_from(args: argparse.Namespace) -> list[Marker]:
    if not args.mark and not args.markers:
        return []
    from frx.collect.marker_files import checked, parse_marker, read_markers

    markers = [parse_marker(text) for text in args.mark]
    for name in args.markers:
        found, warnings = read_markers(Path(name))
        markers += found
        for warning in warnings:
            say(f"warning: {warning}")
    return checked(markers, args.workload)


def summarized(bundle: Bundle, args: argparse.Namespace, setup: Setup) -> Report:
    """The run's report, which is also kept in it."""
    from frx.render.templates import render

    report = analyze.judged(options.evidence_from(args, [bundle.folder], setup), args)
    try:
        bundle.write_summary(render("evidence.json", report=report))
    except OSError as error:
        say(f"warning: cannot write {bundle.summary}: {error.strerror}")
    bundle.update()
    return report


def run(args: argparse.Namespace) -> int:
    need_workload(args)
    # The user's own settings are checked before the job starts. The built-in rulebook can wait until it ends.
    is_custom = any((args.rules, args.config, args.set, args.gpu_model, args.arch_profile))
    setup = options.setup_from(args) if is_custom else None
    from frx.collect.record import Request, record

    detail = detail_of(args, mode=args.mode, backend=args.backend, sample_interval_ms=args.sample_interval_ms)
    artifacts = (
        None if args.no_profiler_import else [Path(name).resolve() for name in args.artifact_dir or ["frx-job-run"]]
    )
    request = Request(args.workload, detail, markers_from(args), artifacts)
    collected = record(request, folder_from(args))
    written = [collected.bundle.folder]
    # From here on, nothing may hide the workload's exit status.
    try:
        report = summarized(collected.bundle, args, setup or options.setup_from(args))
        analyze.show(report, args)
        sys.stdout.flush()
        if args.explain or args.explain_out:
            written += explain.write_brief(report, Path(args.explain_out or "."))
    except FrxError as error:
        say(f"no verdict: {error}")
    except OSError as error:
        say(f"warning: cannot write the report: {error.strerror}")
        PatientStream(sys.stdout).discard_the_rest()
    try:
        written += [] if args.no_zip else [collected.bundle.pack()]
    except FrxError as error:
        say(f"warning: {error}")
    say(f"wrote {', '.join(map(str, written))}")
    return collected.ending.status
