"""Run a program under ncu, and keep what ncu prints."""

from __future__ import annotations

import logging
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from frx.collect.ncu_command import Filters
from frx.collect.ncu_plan import plan_profile
from frx.device.tools import find_ncu, find_program, why_no_ncu
from frx.errors import FrxError
from frx.rulebook.ncu_metrics import FULL
from frx.rulebook.setup import Setup
from frx.secrets import hide_in_command

log = logging.getLogger(__name__)

SOURCE_PAGE = ("--set", "full", "--csv", "--page", "source", "--print-source", "sass", "--force-overwrite")


def require_ncu(given: str | None = None) -> Path:
    ncu = find_program(given) if given else find_ncu()
    if ncu:
        return ncu
    if given:
        raise FrxError(f"{given} is not a program that can be run")
    raise FrxError(
        f"{why_no_ncu()}. Install Nsight Compute (it is part of the CUDA toolkit) and put it on PATH or in "
        "$FRX_NCU, or profile elsewhere with the command from `frx ncu-command`"
    )


def run_ncu(
    ncu: Path, options: Sequence[str], workload: Sequence[str], output: Path, echo: Callable[[str], None]
) -> int:
    """Run a workload under ncu, and return the exit status.

    Both streams go to `output`, since ncu reports errors on either. All but its table is also echoed.
    """
    program = find_program(workload[0])
    if not program:
        raise FrxError(f"{workload[0]} does not exist or cannot be run")
    command = [str(ncu), *options, str(program), *workload[1:]]
    log.info("running %s", shlex.join(hide_in_command(command)))
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        raise FrxError(f"cannot run {ncu}: {error.strerror or error}") from None
    with process, output.open("wb") as file:
        try:
            for line in process.stdout or ():
                file.write(line)
                if not line.startswith(b'"'):
                    echo(line.decode(errors="replace"))
        except BaseException:
            process.terminate()
            raise
    return process.returncode


def profile_fully(
    setup: Setup, filters: Filters, workload: Sequence[str], output: Path, echo: Callable[[str], None]
) -> Path:
    ncu = require_ncu()
    plan = plan_profile(setup, FULL, filters, ncu)
    for note in plan.notes:
        echo(f"frx: note: {note}\n")
    run_ncu(ncu, plan.options, workload, output, echo)
    return output
