"""Make sure that no process of a trial can write to the user's files, or else refuse the trial."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from frx.collect.supervise import NotStartedError
from frx.errors import FrxError
from frx.recorder.interpreters import python_command, why_unrecorded

SETTING = "FRX_TRIAL_PROTECTION"
RECORDER = "recorder"  # no help from the system: only programs that provably load the recorder may start
_BY_THE_KERNEL = ("landlock", "mounts")
_PROOF = "import sys; sys.exit(0 if '_frx_recorder.redirect' in sys.modules else 1)"
_PROOF_TIMEOUT_S = 60


def protection_in_force() -> str:
    """Return the first method that works on this machine, or the one that the user asks for."""
    asked = os.environ.get(SETTING)
    if not asked:
        return next(filter(_works, _BY_THE_KERNEL), RECORDER)
    if asked not in (*_BY_THE_KERNEL, RECORDER):
        raise FrxError(f'${SETTING} must be {", ".join(_BY_THE_KERNEL)} or {RECORDER}, not "{asked}"')
    if asked != RECORDER and not _works(asked):
        raise FrxError(f"${SETTING} asks for {asked}, which does not work on this machine")
    return asked


@functools.cache
def _works(method: str) -> bool:
    if sys.platform != "linux":
        return False
    return not subprocess.run(_confined(method, ["/proc"], []), capture_output=True, check=False).returncode


def _confined(method: str, writable: Sequence[str], command: Sequence[str]) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("confine.py")), method, *writable, "--", *command]


def _why_unconfined() -> str:
    if os.environ.get(SETTING):
        return f"${SETTING} turns the system's protection off"
    return "this system offers neither Landlock nor a mount namespace"


def describe_protection() -> str:
    start = "The script's writes, renames and deletions go to scratch. "
    if protection_in_force() == RECORDER:
        return start + (
            f"Programs that would run without the recorder are refused, since {_why_unconfined()}. "
            "That cannot cover native code that opens files itself, or the network."
        )
    return start + "Those of other programs and of native code are refused. That cannot cover the network."


def protected_command(command: Sequence[str], environment: Mapping[str, str], writable: Sequence[str]) -> list[str]:
    """Return the command to run in place of a trial's own."""
    program = shutil.which(command[0], path=environment.get("PATH"))
    if not program:
        reason = "it does not exist, or is not executable" if os.sep in command[0] else "it is not on PATH"
        raise NotStartedError(f"cannot run {command[0]}: {reason}")
    method = protection_in_force()
    if method != RECORDER:
        return _confined(method, writable, command)
    if doubt := _doubt_about([program, *command[1:]], environment):
        raise NotStartedError(
            f"the trial could overwrite your files, and was not started: {doubt}, and {_why_unconfined()}. "
            "Give the Python command itself, as in: -- python train.py"
        )
    return list(command)


def _doubt_about(command: Sequence[str], environment: Mapping[str, str]) -> str | None:
    """Return why the recorder might not be in force before the script runs, or None once it is proved to be."""
    python = python_command(command)
    if not python:
        return f"{Path(command[0]).name} is not Python"
    if reason := why_unrecorded(python, environment):
        return reason
    try:
        proof = subprocess.run(
            [python[0], "-c", _PROOF], env=environment, capture_output=True, timeout=_PROOF_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{python[0]} does not run ({error})"
    return f"the recorder does not load in {python[0]}" if proof.returncode else None
