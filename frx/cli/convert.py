"""`frx convert`."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

from frx.cli import options
from frx.cli.terminal import progress_line, say
from frx.errors import FrxError
from frx.outputs import binary_output, check_output

_NOT_READ = ("osrt", "sched")
_TRACE_SUFFIXES = (".json", ".gz")


def register(commands: Any) -> None:
    summary = "turn an Nsight Systems report into a trace that Perfetto opens"
    parser = options.add_command(commands, "convert", run, summary, "frx convert report.nsys-rep -o trace.json.gz")
    parser.add_argument("input", metavar="INPUT", help="a .nsys-rep, its SQLite export, or a PyTorch trace to repair")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="default: INPUT's name with .json.gz; .json is not packed"
    )
    parser.add_argument("-d", "--output-dir", metavar="DIR", help="default: beside INPUT")
    parser.add_argument("-a", "--activity-types", metavar="LIST", help="default: kernel,nvtx,nvtx-kernel,cuda-api")
    parser.add_argument("--no-metadata", action="store_true", help="leave out the names of processes and threads")
    parser.add_argument("--keep-sqlite", action="store_true", help="keep the SQLite export beside the output")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not print the output's path")
    parser.add_argument("-v", "--python-fallback", dest="unused", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    import gzip
    import io

    from frx.readers import sniff
    from frx.readers.parts import Part
    from frx.readers.traces.nsys import SQLITE_MAGIC, export_sqlite
    from frx.render.chrome_trace import ACTIVITIES, write_chrome_trace
    from frx.timeline.reduce import read_trace

    activities = [word.strip() for word in args.activity_types.split(",")] if args.activity_types else ACTIVITIES
    for name in activities:
        if name in _NOT_READ:
            say(f"warning: {name} events are not converted")
        elif name not in ACTIVITIES:
            args.parser.error(f"unknown activity type {name!r}; there are {', '.join(ACTIVITIES)}")
    source = Path(args.input)
    name = args.output or re.sub(r"(\.(nsys-rep|qdrep|sqlite|json|gz))+$", "", source.name)
    output = Path(args.output_dir or ("." if args.output else source.parent)) / (
        name if re.search(r"\.(json|gz)$", name) else f"{name}.json.gz"
    )
    if output.exists() and not args.output:
        raise FrxError(f"{output} exists; name the output with -o, which overwrites")
    part = Part(source)
    with part.open() as stream:
        kind, is_report = sniff.kind_of(stream, source), not stream.head.startswith(SQLITE_MAGIC)
    if kind not in (sniff.TRACE, sniff.NSYS):
        raise FrxError(f"{source} is neither Nsight Systems output nor a trace")
    if args.keep_sqlite and kind == sniff.NSYS and is_report:
        output.parent.mkdir(parents=True, exist_ok=True)
        database = output.with_name(f"{source.stem}.sqlite")
        check_output(database, [".sqlite"])
        part = Part(export_sqlite(source, str(source), database))
    with progress_line() as progress, part.open(progress) as stream:
        trace = read_trace(stream, part)
    for note in trace.notes:
        say(f"note: {note.message}")
    with binary_output(output, _TRACE_SUFFIXES) as file:
        packed: Any = gzip.GzipFile("", "wb", 5, file, 0) if output.suffix == ".gz" else file
        with io.TextIOWrapper(packed, "utf-8", "backslashreplace") as text:
            write_chrome_trace(text, trace, activities, not args.no_metadata)
    if not args.quiet:
        print(output)
