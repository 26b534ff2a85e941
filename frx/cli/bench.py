"""`frx bench`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import analyze, options
from frx.cli.terminal import echo, say, use_colour
from frx.errors import FrxError
from frx.outputs import binary_output, output_file, peek, write_together

if TYPE_CHECKING:
    from frx.bench.pair import Target
    from frx.bench.sampling import Plan
    from frx.report.comparison import Comparison
    from frx.report.model import Report
    from frx.rulebook.setup import Setup
    from frx.static.options import StaticOptions


def register(commands: Any) -> None:
    summary = "check that two kernels or programs agree, and time one against the other"
    parser = options.add_command(commands, "bench", run, summary, "frx bench bad.cu good.cu --launch launch.yaml")
    parser.add_argument("inputs", nargs="*", metavar="SOURCE", help="the baseline and the candidate")
    parser.add_argument("--with-ncu", action="store_true", help="also profile both, and compare their bottlenecks")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", metavar="DIR", help="keep bench.json here, and the programs and profiles")
    parser.add_argument("--arch", metavar="sm_XX", help="compile for this target (default: the GPU at hand)")
    parser.add_argument(
        "--emit-harness", nargs="?", const="frx_bench_harness.cuh", metavar="PATH",
        help="write a header that times kernels inside a whole program",
    )  # fmt: skip
    add_timing_options(parser)
    options.add_ncu_filters(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def add_timing_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("timing a kernel")
    group.add_argument(
        "--warmup", type=options.whole_number(0), default=2, metavar="N", help="runs, at least (default: 2)"
    )
    group.add_argument("--runs", type=options.whole_number(2), metavar="N", help="default: until the noise is low")
    group.add_argument("--timeout", type=options.positive, default=60, metavar="S", help="of one run (default: 60)")
    parser.set_defaults(kernel=None, scope="auto", jobs=None, cluster=None)


def plan_of(args: argparse.Namespace, target: Target) -> Plan:
    from frx.bench.sampling import plan_from

    return replace(plan_from(target.gpu.limits), warm_up_rounds=args.warmup, rounds=args.runs, timeout_s=args.timeout)


def static_of(args: argparse.Namespace) -> StaticOptions:
    from frx.static.options import StaticOptions

    return options.static_from(args) or StaticOptions()


def find_target(setup: Setup) -> tuple[Target, str | None]:
    """Also why there is no GPU."""
    from frx.bench.child import Device, find_device
    from frx.bench.pair import Target

    device = find_device()
    if not isinstance(device, Device):
        return Target(setup, None), str(device)
    if setup.model and setup.model.cc not in (None, device.identity.cc):
        say(f"warning: code is compiled for the GPU at hand, {device.identity.name}, and not for {setup.model.text}")
    return Target(device.as_target(setup), device), None


def compared(
    args: argparse.Namespace, setup: Setup, sources: Sequence[Path], profiles: Sequence[Path], labels: Sequence[str]
) -> tuple[Report, Report, Comparison]:
    from frx.report.compare import Side, compare

    sides = [[source, *profiles[at : at + 1]] for at, source in enumerate(sources)]
    evidence = [options.evidence_from(args, files, setup) for files in sides]
    before, after = (analyze.judged(one, args) for one in evidence)
    return (
        before,
        after,
        compare(Side(labels[0], before.to_dict()), Side(labels[1], after.to_dict()), evidence[1].facts),
    )


def run(args: argparse.Namespace) -> int:
    if args.emit_harness:
        from frx.render.templates import render

        path = Path(args.emit_harness)
        harness = render("frx_bench_harness.cuh")
        is_a_harness = peek(path).partition("\n")[0] == harness.partition("\n")[0]
        with output_file(path, [path.suffix] if is_a_harness else []) as file:
            file.write(harness)
        say(f"wrote {args.emit_harness}")
        if not args.inputs:
            return 0
    if len(args.inputs) != 2:
        args.parser.error("give two source files: the baseline and the candidate")
    args.gpu_model = args.gpu_model or args.arch
    return _bench(args, options.setup_from(args))


def _bench(args: argparse.Namespace, setup: Setup) -> int:
    import tempfile

    from frx.bench.pair import Pair
    from frx.inputs import NoKernelsError
    from frx.render.templates import render

    sources, (target, no_gpu) = [Path(name) for name in args.inputs], find_target(setup)
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        pair = Pair(sources, static_of(args), target, Path(folder))
        bench = pair.bench(target.device, plan_of(args, target)) if target.device else pair.untimed()
        failure, profiles = bench.error or (no_gpu and f"nothing was timed: {no_gpu}"), []
        try:
            if args.with_ncu and bench.speedup:
                profiles = [pair.profile(at, options.filters_from(args), echo) for at in range(2)]
            if no_gpu or profiles:
                bench = replace(
                    bench, comparison=compared(args, target.setup, sources, profiles, args.inputs)[2].without_times()
                )
        except NoKernelsError:  # programs that only call libraries
            pass
        except FrxError as error:  # the times stand without the counters
            failure = failure or str(error)
        bench = replace(bench, error=bench.error or no_gpu)
        if args.out:
            _keep(render("evidence.json", report=bench), Path(folder), profiles, Path(args.out))
    sys.stdout.write(
        render("evidence.json", report=bench) if args.json else render("bench.txt", use_colour(), bench=bench)
    )
    if failure or bench.verdict in ("fault", "hang", "failed"):
        raise FrxError(failure or f"{bench.candidate.label}: {bench.candidate.reason}")
    return 3 if bench.verdict == "wrong" else 0


def _keep(document: str, built: Path, profiles: Sequence[Path], out: Path) -> None:
    """Keep the result, and each side's program and profile where there is one."""
    write_together({out / "bench.json": document})
    for at, side in enumerate(("baseline", "candidate")):
        program = built / f"program{at}"
        if program.exists():
            is_new = not (out / side).exists()
            with binary_output(out / side) as file:
                file.write(program.read_bytes())
            if is_new:
                (out / side).chmod(program.stat().st_mode)
        if profiles:
            with binary_output(out / f"{side}.csv", [".csv"]) as file:
                file.write(profiles[at].read_bytes())
