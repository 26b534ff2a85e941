"""The command line. Only this package prints or exits. A command imports what it needs when it runs."""

from __future__ import annotations

import argparse
import contextlib
import gc
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any

from frx.cli import (
    analyze,
    annotate,
    bench,
    case_study,
    check,
    collect,
    compare,
    completion,
    convert,
    doctor,
    explain,
    facts,
    ncu_command,
    profile,
    refine,
    rules,
    suggest,
    tune,
    view,
)
from frx.cli.terminal import PatientStream, say
from frx.errors import FrxError, unexpected
from frx.outputs import protecting_inputs
from frx.version import __version__

_COMMANDS = (
    analyze,
    profile,
    explain,
    view,
    collect,
    suggest,
    refine,
    compare,
    bench,
    case_study,
    tune,
    check,
    annotate,
    ncu_command,
    convert,
    facts,
    rules,
    doctor,
    completion,
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="frx",
        description="Name the cause of a slow kernel or job, the line, the time a fix can win, and how to prove it.",
        epilog="Example: frx analyze profile.csv",
    )
    parser.add_argument("--version", action="version", version=f"frx {__version__}")
    parser.add_argument("-v", "--verbose", action="store_true", help="log progress to stderr")
    parser.add_argument("--debug", action="store_true", help="log more, and show where an error came from")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for command in _COMMANDS:
        command.register(commands)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """What follows `--` is a program to run, for the commands that take one."""
    parser, words = build_parser(), list(argv)
    name = next((word for word in words if not word.startswith("-")), "")
    takes_workload = any(getattr(command, "WORKLOAD_COMMAND", None) == name for command in _COMMANDS)
    cut = words.index("--") if takes_workload and "--" in words else len(words)
    # argparse takes the value in `--ncu-arg --clock-control=none` for an option of its own.
    for at in reversed([at for at in range(cut - 1) if words[at] in ("--ncu-arg", "--build-flags")]):
        words[at : at + 2] = [f"{words[at]}={words[at + 1]}"]
        cut -= 1
    args, extra = parser.parse_known_args(words[:cut])
    if extra and hasattr(args, "inputs") and not any(word.startswith("-") and word != "-" for word in extra):
        args.inputs += extra  # inputs on both sides of an option
    elif extra:
        args.parser.error(f"unrecognized arguments: {' '.join(extra)}")
    args.workload = words[cut + 1 :]
    return args


def main(argv: Sequence[str] | None = None) -> int:
    def run() -> int:
        args = parse(sys.argv[1:] if argv is None else argv)
        level = logging.DEBUG if args.debug else logging.INFO if args.verbose else logging.WARNING
        logging.basicConfig(level=level, format="frx: %(message)s")
        with protecting_inputs([*getattr(args, "inputs", ()), *args.workload]):
            return int(args.run(args) or 0)

    return guarded(run)


def guarded(run: Callable[[], int]) -> int:
    """Turn what can go wrong into one message and an exit status."""
    gc.set_threshold(100_000)  # imports and rows make many objects, and hardly a cycle
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    output: Any = PatientStream(sys.stdout)
    errors: Any = PatientStream(sys.stderr)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        return _status_of(run)


def _status_of(run: Callable[[], int]) -> int:
    try:
        try:
            return run()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except (FrxError, OSError) as error:
        logging.getLogger(__name__).debug("the error came from here", exc_info=True)
        is_os = isinstance(error, OSError) and error.strerror
        say(f"{error.filename or 'cannot write the output'}: {error.strerror}" if is_os else str(error))  # type: ignore[union-attr]
        return 1
    except Exception as error:
        logging.getLogger(__name__).debug("the error came from here", exc_info=True)
        say(unexpected(error))
        return 1
