"""In a trial that the system cannot confine, refuse to start programs whose writes would not be redirected."""

from __future__ import annotations

import errno
import os
import shutil
import sys
from collections.abc import Mapping
from typing import Any

from .imports import when_imported
from .interpreters import python_command, why_unrecorded
from .patching import Function, replace

# Libraries ask these about the machine.
_QUERIES = frozenset(("uname", "ldconfig", "lscpu", "nproc", "hostname", "getconf", "which", "nvidia-smi"))


def refuse_unrecorded_children() -> None:
    scratch = os.environ["FRX_SCRATCH"]

    def check(program: Any, arguments: Any, environment: Mapping[Any, Any] | None) -> None:
        given = os.environ if environment is None else environment
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        rest = [] if isinstance(arguments, (str, bytes)) else list(map(os.fsdecode, arguments))[1:]
        name = os.fsdecode(program)
        if reason := _why_refused([shutil.which(name, path=variables.get("PATH")) or name, *rest], variables, scratch):
            raise PermissionError(errno.EACCES, f"frx does not let a trial start this, since {reason}", name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            program, words, _folder, environment = arguments
            check(program, words, environment)
        elif event in ("os.exec", "os.posix_spawn"):
            check(*arguments)
        elif event == "os.system":
            check("sh", [], None)

    def checked_spawn(original: Function) -> Function:
        def spawn(path: Any, arguments: Any, descriptors: Any) -> Any:  # multiprocessing announces no event
            check(path, arguments, None)
            return original(path, arguments, descriptors)

        return spawn

    sys.addaudithook(audit)
    when_imported("multiprocessing.util", lambda module: replace(module, "spawnv_passfds", checked_spawn))


def _why_refused(command: list[str], environment: Mapping[str, str], scratch: str) -> str | None:
    if os.path.basename(command[0]) in _QUERIES or _called_by_a_compiler():
        return None
    python = python_command(command)
    if not python:
        return "it is not Python, and its writes could not be redirected"
    if environment.get("FRX_SCRATCH") != scratch:
        return "the environment is cleared before Python starts"
    return why_unrecorded(python, environment)


def _called_by_a_compiler() -> bool:
    """Return whether torch.compile or Triton is a caller. The programs that they start write to their caches."""
    frame: Any = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith(("torch._inductor", "triton")):
        frame = frame.f_back
    return frame is not None
