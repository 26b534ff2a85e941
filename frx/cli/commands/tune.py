"""`frx tune`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from frx import api
from frx.cli import keywords, options
from frx.cli.terminal import say, show, show_json

if TYPE_CHECKING:
    from frx.tune.result import Tuning


def register(commands: Any) -> None:
    summary = "find faster settings for a kernel or a training script, and the edit to keep"
    parser = options.add_command(commands, "tune", run, summary, "frx tune --safe --max-trials 12 -- python train.py")
    count = options.whole_number
    parser.add_argument("source", nargs="?", metavar="KERNEL.cu", help="sweep the params of its launch.yaml")
    parser.add_argument("--max-trials", type=count(1), default=12, metavar="N", help="candidates to time (default: 12)")
    parser.add_argument("--race-promote-count", type=count(1), default=3, metavar="N", help="finalists (default: 3)")
    parser.add_argument(
        "--min-speedup", type=options.share, metavar="SHARE", help="to win (default: 0.08; 0.02 for a kernel)"
    )
    parser.add_argument("--resume", metavar="DIR", help="go on from the trials in this folder")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--all", action="store_true", help="show every variant")
    options.add_folder_options(parser, "frx-tune")
    options.add_trial_options(parser)
    group = parser.add_argument_group("training")
    group.add_argument(
        "--safe", action=argparse.BooleanOptionalAction, default=True,
        help="keep precision and batches as they are (the default)",
    )  # fmt: skip
    group.add_argument("--allow-risky-actions", action="store_true", help=argparse.SUPPRESS)
    group.add_argument("--bottleneck", metavar="RULE", help="try what helps with this first")
    group.add_argument(
        "--time-budget-s", type=options.positive, metavar="S", help="of one trial (default: by the baseline's)"
    )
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
    options.add_timing_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    def show_tuning(tuning: Tuning) -> None:
        if args.json:
            show_json(tuning)
        else:
            show("tune.txt", tuning=tuning, everything=args.all, shortlist=args.max_trials)

    if bool(args.source) == bool(args.workload):
        args.parser.error("give either a .cu file, or a program after --, as in: -- python train.py")
    if args.workload and args.allow_risky_actions and args.safe:
        say("warning: --allow-risky-actions does nothing without --no-safe")
    api.tune(
        args.source,
        workload=args.workload,
        max_trials=args.max_trials,
        finalists=args.race_promote_count,
        min_speedup=args.min_speedup,
        resume=args.resume,
        name=args.name,
        out=args.out,
        allow_writes=args.allow_writes,
        training=_training_options(args),
        on_result=show_tuning,
        **keywords.rules(args),
        **keywords.code(args),
        **keywords.timing(args),
    )


def _training_options(args: argparse.Namespace) -> api.TrainingOptions:
    return api.TrainingOptions(
        safe=args.safe,
        bottleneck=args.bottleneck,
        time_budget_s=args.time_budget_s,
        warmup_steps=args.warmup_steps,
        measure_steps=args.measure_steps,
        race=not args.no_race,
        race_warmup_steps=args.race_warmup_steps,
        race_measure_steps=args.race_measure_steps,
        repeat_count=args.repeat_count,
        quality_checks=not args.no_quality_checks,
        max_final_loss_regression=args.max_final_loss_regression,
        max_loss_divergence=args.max_loss_divergence,
        output_abs_tolerance=args.output_abs_tolerance,
        allow_nonfinite_loss=args.allow_nonfinite_loss,
        sample_interval_ms=args.sample_interval_ms,
    )
