"""`frx rules`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import options
from frx.cli.terminal import use_colour
from frx.errors import FrxError

if TYPE_CHECKING:
    from frx.rulebook.model import Limit
    from frx.rulebook.setup import Setup

_KERNELS_SHOWN = 3


def register(commands: Any) -> None:
    parent = options.add_command(
        commands, "rules", None, "list, explain, lint and test the rulebooks", "frx rules list"
    )
    actions = parent.add_subparsers(title="actions", metavar="ACTION", required=True)
    described = {
        "list": (_list, "list the rules", ""),
        "show": (_show, "print a rule with its limits", " small_grid"),
        "why": (_why, "print a rule's expressions with an input's values filled in", " small_grid profile.csv"),
        "lint": (_lint, "report every mistake in the rulebooks", " my_rules"),
        "test": (_test, "run the tests that rules carry", " my_rules"),
        "facts": (_facts, "list the facts that rules can read", ""),
        "limits": (_limits, "list the limits in force", " --gpu-model H100"),
        "reference": (_reference, "print the rules, limits and facts as Markdown", ""),
        "gpus": (_gpus, "list the GPUs that --gpu-model knows", ""),
    }
    parsers = {
        name: options.add_command(actions, name, run, summary, f"frx rules {name}{words}")
        for name, (run, summary, words) in described.items()
    }
    for name in ("show", "why"):
        parsers[name].add_argument("id", metavar="ID")
    options.add_inputs(parsers["why"])
    options.add_selection_options(parsers["why"])
    options.add_run_options(parsers["why"])
    options.add_code_options(parsers["why"])
    for name in ("lint", "test"):
        parsers[name].add_argument("folders", nargs="*", metavar="DIR", help="default: the built-in rulebooks")
    for parser in parsers.values():
        options.add_rulebook_options(parser)


def _print(line: str) -> None:
    from frx.render.formats import printable

    print(printable(line.rstrip()))


def _limits_in_force(setup: Setup) -> dict[str, Limit]:
    from dataclasses import replace

    from frx.engine.gpu import Seen, resolve_gpu

    gpu = resolve_gpu(Seen(), setup)
    return {
        name: limit
        if limit.value == gpu.limits[name]
        else replace(limit, value=gpu.limits[name], origin="--arch-profile")
        for name, limit in setup.book.limits(gpu.rulebook).items()
    }


def _list(args: argparse.Namespace) -> None:
    book = options.setup_from(args).book
    for rule in sorted(book.rules.values(), key=lambda rule: (rule.kind == "annotation", rule.kind, rule.id)):
        layers = ",".join(detector.layer for detector in rule.detectors)
        _print(f"{rule.id:26} {rule.kind:10} {layers:16} {rule.title}{' (disabled)' * (rule.id in book.disabled)}")


def _show(args: argparse.Namespace) -> None:
    from frx.render.templates import render
    from frx.rulebook.model import LIMIT_PREFIX

    setup = options.setup_from(args)
    book, rule = setup.book, setup.book.rule(args.id)
    names = [name for detector in rule.detectors for name in detector.when.names]
    names += [name for fact in book.ingredients(names) for way in book.facts[fact].derive for name in way.names]
    limits = [limit for name, limit in _limits_in_force(setup).items() if LIMIT_PREFIX + name in names]
    print(render("rule.txt", use_colour(), rule=rule, limits=limits), end="")


def _why(args: argparse.Namespace) -> None:
    from frx.engine.detect import detectors_for
    from frx.engine.judge import judge_kernels, judge_run
    from frx.render.templates import render
    from frx.report.build import select
    from frx.report.why import reason

    facts = options.evidence_from(args).facts
    rule = facts.book.rule(args.id)
    run = judge_run(facts) if detectors_for(facts, rule, "timeline") else None
    subjects = (
        [] if run and not detectors_for(facts, rule, "launch") else select(facts, judge_kernels(facts), args.kernel)
    )
    subjects.sort(key=lambda subject: -subject.weight)
    shown = subjects if args.all or args.kernel else subjects[:_KERNELS_SHOWN]
    reasonings = [reason(facts, rule, run, "the run")] if run else []
    reasonings += [reason(facts, rule, subject, facts.table.entities["kernel"][subject.index]) for subject in shown]
    print(render("why.txt", use_colour(), rule=rule, reasonings=reasonings, more=len(subjects) - len(shown)), end="")


def _folders(args: argparse.Namespace) -> list[Path]:
    from frx.rulebook.setup import rule_folders

    return [*map(Path, args.folders), *rule_folders(options.options_from(args))]


def _lint(args: argparse.Namespace) -> None:
    from frx.render.messages import template_names
    from frx.rulebook.lint import lint

    book, problems = lint(_folders(args), template_names)
    for problem in problems:
        _print(str(problem))
    if problems:
        raise FrxError(f"{len(problems)} mistake(s) in the rulebooks")
    print(f"{len(book.rules)} rules and {len(book.facts)} facts, no mistakes")


def _test(args: argparse.Namespace) -> None:
    from frx.engine.selftest import failures

    folders = [folder.resolve() for folder in _folders(args)]
    args.rules = [*args.folders, *args.rules]
    book = options.setup_from(args).book
    rules = [
        rule
        for rule in book.rules.values()
        if not folders or any(rule.spot.document.path.resolve().is_relative_to(folder) for folder in folders)
    ] or list(book.rules.values())
    count = failed = 0
    for rule in rules:
        for at, test in enumerate(rule.tests):
            count += 1
            if wrong := failures(book, rule, test):
                failed += 1
                _print(str((rule.spot / "tests" / at).problem(f'{rule.id}, "{test.name}": {"; ".join(wrong)}')))
    if failed or not count:
        raise FrxError(f"{failed} of {count} rule tests failed" if count else "these rules have no tests")
    print(f"{count} tests of {len(rules)} rule(s) passed")


def _facts(args: argparse.Namespace) -> None:
    for name, fact in sorted(options.setup_from(args).book.facts.items()):
        _print(f"{name:36} {fact.scope:7} {fact.unit:9} {fact.title}")


def _limits(args: argparse.Namespace) -> None:
    for name, limit in _limits_in_force(options.setup_from(args)).items():
        _print(f"{name:22} {limit.value:<7g} {limit.unit or '':7} {limit.origin:10} {limit.why}")


def _reference(args: argparse.Namespace) -> None:
    from frx.render.templates import render

    print(render("reference.md", book=options.setup_from(args).book), end="")


def _gpus(args: argparse.Namespace) -> None:
    from frx.render.formats import quantity

    specs = options.setup_from(args).book.specs
    for product in sorted(specs.products.values(), key=lambda product: (float(product.cc), product.name)):
        peaks = (
            f"{kind} {quantity(value, 'bytes/s' if kind == 'bandwidth' else 'flop/s')}"
            for kind, value in product.peaks.items()
        )
        target, family = product.cc.replace(".", ""), specs.family(product.cc) or ""
        _print(f"{product.name:20} sm_{target:4} {family:10} {', '.join(peaks)}")
