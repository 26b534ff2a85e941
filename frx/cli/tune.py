"""`frx tune`."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import bench, collect, options
from frx.cli.terminal import say, use_colour
from frx.errors import FrxError
from frx.outputs import output_file

if TYPE_CHECKING:
    from frx.rulebook.setup import Setup
    from frx.tune.result import Tuning
    from frx.tune.training import Policy

WORKLOAD_COMMAND = "tune"


def register(commands: Any) -> None:
    summary = "find faster settings for a kernel or a training script, and the edit to keep"
    parser = options.add_command(commands, "tune", run, summary, "frx tune --safe --max-trials 12 -- python train.py")
    count, positive = options.whole_number, options.positive
    parser.add_argument("source", nargs="?", metavar="KERNEL.cu", help="sweep the params of its launch.yaml")
    parser.add_argument("--max-trials", type=count(1), default=12, metavar="N", help="candidates to time (default: 12)")
    parser.add_argument("--race-promote-count", type=count(1), default=3, metavar="N", help="finalists (default: 3)")
    parser.add_argument(
        "--min-speedup", type=options.share, metavar="SHARE", help="to win (default: 0.08; 0.02 for a kernel)"
    )
    parser.add_argument("--resume", metavar="DIR", help="go on from the trials in this folder")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--all", action="store_true", help="show every variant")
    collect.add_folder_options(parser, "frx-tune")
    collect.add_trial_options(parser)
    group = parser.add_argument_group("training")
    group.add_argument(
        "--safe", action=argparse.BooleanOptionalAction, default=True,
        help="keep precision and batches as they are (the default)",
    )  # fmt: skip
    group.add_argument("--allow-risky-actions", action="store_true", help=argparse.SUPPRESS)
    group.add_argument("--bottleneck", metavar="RULE", help="try what helps with this first")
    group.add_argument("--time-budget-s", type=positive, metavar="S", help="of one trial (default: by the baseline's)")
    group.add_argument("--warmup-steps", type=count(1), default=5, metavar="N", help="in the finals (default: 5)")
    group.add_argument(
        "--measure-steps", type=count(3), metavar="N", help="in the finals (default: short epochs whole, else 32 to 64)"
    )
    group.add_argument("--race-warmup-steps", type=count(1), default=3, metavar="N", help="default: 3")
    group.add_argument("--race-measure-steps", type=count(3), metavar="N", help="default: half of the finals'")
    group.add_argument("--no-race", action="store_true", help="make every trial as long as those of the finals")
    group.add_argument("--repeat-count", type=count(1), default=3, metavar="N", help="rounds of finals; 3 at least")
    group.add_argument("--no-quality-checks", action="store_true", help="do not compare losses")
    group.add_argument("--max-final-loss-regression", type=options.share, metavar="SHARE", help="default: 0.05")
    group.add_argument("--max-loss-divergence", type=options.share, metavar="SHARE", help="default: 0.5")
    group.add_argument(
        "--output-abs-tolerance", type=options.share, default=0, metavar="X", help="a difference in loss that is none"
    )
    group.add_argument("--allow-nonfinite-loss", action="store_true", help="do not reject NaN and infinity")
    group.add_argument("--sample-interval-ms", type=count(0), metavar="N", help="between GPU samples")
    bench.add_timing_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.source) == bool(args.workload):
        args.parser.error("give either a .cu file, or a program after --, as in: -- python train.py")
    setup = options.setup_from(args)
    from frx.render.templates import render

    tuning, folder = (_kernel if args.source else _training)(args, setup)
    document = render("evidence.json", report=tuning)
    values: Any = {"tuning": tuning, "everything": args.all, "shortlist": args.max_trials}
    sys.stdout.write(document if args.json else render("tune.txt", use_colour(), **values))
    with output_file(folder / "result.json", [".json"]) as file:
        file.write(document)
    say(f"wrote {folder}")


def _given(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value


def _folder(args: argparse.Namespace) -> Path:
    folder = collect.folder_from(args)
    say(f"trials are saved as they end; go on from them with --resume {shlex.quote(str(folder))}")
    return folder


def _kernel(args: argparse.Namespace, setup: Setup) -> tuple[Tuning, Path]:
    from frx.bench.prepare import read_unit
    from frx.collect.trials import trial_folder
    from frx.static.launch_file import launch_file_for
    from frx.table.table import Note
    from frx.tune.kernels import KernelSearch
    from frx.tune.ledger import Ledger
    from frx.tune.space import Space

    source, static = Path(args.source), bench.static_of(args)
    read_unit(source, static)
    if not (file := launch_file_for(source, static.launch_file)):
        raise FrxError(f"there is no launch.yaml beside {source}; give --launch, or a training script after --")
    target, no_gpu = bench.find_target(setup)
    space = Space(source, file, static, target)
    variants, folder = space.variants(), _folder(args)
    with trial_folder(folder, "tune", [str(source)], bool(args.resume)):
        ledger = Ledger(folder)
        ledger.require_unchanged([str(file.path), *(one.name for one in space.unit.sources.values())])
        search = KernelSearch(space, target, ledger, say)
        shortlist = search.shortlist(variants)[: args.max_trials]
        if no_gpu:
            message = f"Nothing was timed: {no_gpu}. Predictions are for sm_{target.cc.replace('.', '')}."
            return replace(search.predicted(), notes=(Note("no_gpu", message),)), folder
        least = _given(args.min_speedup, target.gpu.limits["same_time"])
        return search.measured(shortlist, bench.plan_of(args, target), args.race_promote_count, least), folder


def _training(args: argparse.Namespace, setup: Setup) -> tuple[Tuning, Path]:
    from frx.collect.protection import describe_protection
    from frx.collect.record import Collected
    from frx.collect.trials import trial_folder
    from frx.engine.gpu import Seen, resolve_gpu
    from frx.tune.ledger import Ledger
    from frx.tune.runs import Runner
    from frx.tune.script_edits import script_edits
    from frx.tune.training import Search, in_order

    def diagnose(collected: Collected) -> list[str]:
        return [finding.rule for finding in collect.summarized(collected.bundle, args, setup).findings]

    first = [setup.book.rule(args.bottleneck).id] if args.bottleneck else []
    if args.allow_risky_actions and args.safe:
        say("warning: --allow-risky-actions does nothing without --no-safe")
    limits = resolve_gpu(Seen(), setup).limits
    policy, epochs_s = _policy(args, limits), 0 if args.measure_steps else limits["epoch_trial_time"]
    detail, folder = collect.detail_of(args, mode="dev", sample_interval_ms=args.sample_interval_ms), _folder(args)
    with trial_folder(folder, "tune", args.workload, bool(args.resume)):
        say(describe_protection())
        runner = Runner(args.workload, detail, Ledger(folder), args.time_budget_s, args.allow_writes)
        survey = runner.survey(policy.final, diagnose)
        say(f"diagnosis: {', '.join(survey.findings) or 'no finding'}")
        allowed = [one for one in setup.book.candidates.values() if one.id not in setup.book.disabled]
        candidates = in_order([one for one in allowed if one.safe or not args.safe], first + survey.findings)
        tuning = Search(runner.run, policy.fitted(survey.measured, runner.run, epochs_s), say).over(candidates)
    edits = tuple(script_edits(tuning.winner.settings, survey)) if tuning.winner else ()
    return replace(tuning, edits=edits, diagnosis=tuple(survey.findings)), folder


def _policy(args: argparse.Namespace, limits: Mapping[str, float]) -> Policy:
    from frx.bench.sampling import plan_from
    from frx.tune.loss import LossCheck
    from frx.tune.runs import Window, usual_steps
    from frx.tune.training import Policy

    final = Window(args.warmup_steps, args.measure_steps or usual_steps())
    race = Window(args.race_warmup_steps, args.race_measure_steps or max(final.steps // 2, 3))
    loss = LossCheck(
        limits["tight_loss"],
        _given(args.max_final_loss_regression, limits["loss_regression"]),
        _given(args.max_loss_divergence, limits["loss_divergence"]),
        limits["loss_spreads"],
        args.output_abs_tolerance,
        args.allow_nonfinite_loss,
        not args.no_quality_checks,
    )
    least, counts = (
        _given(args.min_speedup, limits["min_speedup"]),
        (args.race_promote_count, max(args.repeat_count, 3)),
    )
    return Policy(
        final if args.no_race else race, final, loss, plan_from(limits).confidence, least, args.max_trials, *counts
    )
