"""The `profile-kernel` executable: `frx annotate`, under that tool's flags."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from frx import cli
from frx.cli.options import ANNOTATION_FILTERS
from frx.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="profile-kernel",
        description="Profile a script with ncu, and write its instructions with warnings as CSV.",
        epilog="Example: profile-kernel --ncu_path ncu --exe_path python --filepath my_kernel.py --output_filename out",
    )
    parser.add_argument("--version", action="version", version=f"profile-kernel (frx {__version__})")
    parser.add_argument("--ncu_path", required=True, help="the ncu program")
    parser.add_argument("--exe_path", required=True, help="the program to run, such as python")
    parser.add_argument("--filepath", required=True, help="its one argument")
    parser.add_argument("--output_filename", required=True, help="NAME, to write NAME.csv")
    parser.add_argument(
        "--filter", choices=ANNOTATION_FILTERS, help="keep only instructions with this warning, or with any"
    )
    args = parser.parse_args(argv)
    words = ["annotate", f"--ncu-path={args.ncu_path}", f"--output={args.output_filename.removesuffix('.csv')}.csv"]
    if args.filter:
        words.append(f"--filter={args.filter}")
    return cli.main([*words, "--", args.exe_path, args.filepath])
