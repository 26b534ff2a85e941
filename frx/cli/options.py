"""Options that several commands share, and what they load."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli.terminal import progress_line
from frx.errors import FrxError

if TYPE_CHECKING:
    from frx.collect.ncu_command import Filters
    from frx.report.evidence import Evidence
    from frx.rulebook.setup import Options, Setup
    from frx.static.options import StaticOptions

Run = Callable[[argparse.Namespace], int | None]


def add_command(commands: Any, name: str, run: Run | None, summary: str, example: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + ".", epilog=f"Example: {example}"
    )
    parser.set_defaults(run=run, parser=parser)
    return parser


def add_inputs(parser: argparse.ArgumentParser, count: str = "+") -> None:
    parser.add_argument("inputs", nargs=count, metavar="INPUT", help="the files of one run; - reads standard input")


def add_rulebook_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules and GPU")
    group.add_argument("--gpu-model", metavar="GPU", help="a product (H100, RTX4090), a family (ada) or sm_89")
    group.add_argument("--arch-profile", metavar="FILE", help="YAML that overrides a GPU's peaks and limits")
    group.add_argument("--rules", action="append", default=[], metavar="DIR", help="add a folder of YAML; repeatable")
    group.add_argument("--config", metavar="FILE", help="YAML with rules, limits, the GPU, and settings of collect")
    group.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set a limit; repeatable")


def add_code_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source and PTX")
    group.add_argument("--block", metavar="X[,Y[,Z]]", help="threads per block")
    group.add_argument("--grid", metavar="X[,Y[,Z]]", help="blocks in the grid")
    group.add_argument("--arg", action="append", default=[], metavar="NAME=N", help="a scalar parameter; repeatable")
    group.add_argument("--shared-bytes", type=whole_number(0), metavar="N", help="dynamic shared memory per block")
    group.add_argument("--launch", metavar="FILE", help="launch.yaml (default: the one beside the source)")
    group.add_argument("-I", dest="includes", action="append", default=[], metavar="DIR", help="a folder of headers")
    group.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    group.add_argument(
        "--build-flags", default="", metavar="FLAGS", help="more compiler options, as in --use_fast_math"
    )
    group.add_argument("--with-ptx", action="store_true", help="fail if there is no compiler")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("timelines and runs")
    group.add_argument(
        "--scope",
        choices=("auto", "run", "steady_state"),
        default="auto",
        help="set apart slow first steps (default), none, or at least two",
    )
    group.add_argument(
        "--jobs", type=whole_number(1), metavar="N", help="processes that read traces (default: by their number)"
    )
    group.add_argument("--cluster", metavar="ADDRESS", help="read traces on this Dask cluster")


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_selection_options(parser)


def add_html_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="write the report as one self-contained page")


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="show every kernel and finding")
    parser.add_argument("--kernel", metavar="REGEX", help="only the kernels whose name matches")


def add_ncu_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("passed to ncu")
    group.add_argument("--kernel-name", metavar="NAME", help="a function's name, or regex:PATTERN (default: not NCCL)")
    group.add_argument(
        "--launch-skip", type=whole_number(0), metavar="N", help="pass over the first N matching launches"
    )
    group.add_argument("--launch-count", type=whole_number(1), metavar="N", help="at most (default: 200)")
    group.add_argument("--all-launches", action="store_true", help="profile every launch, however long that takes")
    group.add_argument("--target-processes", choices=("all", "application-only"), default="all", help="default: all")
    group.add_argument(
        "--ncu-arg", action="append", default=[], metavar="ARGS", help="more options for ncu; repeatable"
    )


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal()) or len(text) > 18 or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number of {least} or more, not {text!r}")
        return int(text)

    return parse


def positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1e9:
            return float(text)
    raise argparse.ArgumentTypeError(f"give a number above 0, not {text!r}")


def share(text: str) -> float:
    return 0.0 if text.strip("0.") == "" and "0" in text else positive(text)


def split_words(text: str, option: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise FrxError(f"{option}: {str(error).lower()}") from None


def filters_from(args: argparse.Namespace) -> Filters:
    from frx.collect.ncu_command import Filters

    extra = [word for text in args.ncu_arg for word in split_words(text, "--ncu-arg")]
    return Filters(
        args.kernel_name, args.launch_skip, args.launch_count, args.target_processes, extra, args.all_launches
    )


def options_from(args: argparse.Namespace) -> Options:
    from frx.rulebook.setup import Options

    limits = {}
    for setting in args.set:
        name, _, value = setting.partition("=")
        try:
            limits[name.strip()] = float(value)
        except ValueError:
            raise FrxError(f'--set takes NAME=NUMBER, as in sector_waste=0.4, not "{setting}"') from None
    config, profile = (None if text is None else Path(text) for text in (args.config, args.arch_profile))
    return Options([Path(folder) for folder in args.rules], config, limits, args.gpu_model, profile)


def _import_numpy() -> None:
    """Without its pool of BLAS threads, which spin for longer than a small analysis takes. No child inherits this."""
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        try:
            importlib.import_module("numpy")
        finally:
            del os.environ["OPENBLAS_NUM_THREADS"]


def setup_from(args: argparse.Namespace) -> Setup:
    _import_numpy()
    from frx.render.messages import template_names
    from frx.rulebook.setup import prepare

    return prepare(options_from(args), template_names)


def static_from(args: argparse.Namespace) -> StaticOptions | None:
    """None if no option about source was given, which spares a profile the imports."""
    given = [
        getattr(args, name, None)
        for name in ("block", "grid", "arg", "launch", "includes", "defines", "build_flags", "with_ptx")
    ]
    if not any(given) and getattr(args, "shared_bytes", None) is None:
        return None

    from frx.static.options import static_options

    scalars = {}
    for setting in args.arg:
        name, _, value = setting.partition("=")
        try:
            scalars[name.strip()] = int(value, 0) if "x" in value.lower() else float(value)
        except ValueError:
            raise FrxError(f'--arg takes NAME=NUMBER, as in n=4096, not "{setting}"') from None
    flags = [*(f"-D{text}" for text in args.defines), *split_words(args.build_flags, "--build-flags")]
    return static_options(
        args.block, args.grid, scalars, args.shared_bytes, args.launch, args.includes, flags, args.with_ptx
    )


def evidence_from(
    args: argparse.Namespace,
    inputs: Sequence[str | Path] | None = None,
    setup: Setup | None = None,
    draws: bool = False,
) -> Evidence:
    setup = setup or setup_from(args)

    from frx.inputs import RunOptions, gather

    with progress_line() as progress:
        return gather(
            [Path(name) for name in inputs or args.inputs],
            setup,
            progress,
            static_from(args),
            RunOptions(args.scope, args.jobs, args.cluster, draws),
        )
