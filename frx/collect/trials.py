"""A folder of short runs of one command, which can be resumed."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from frx.atomic import write_atomically
from frx.collect.record import NOT_LOADED, Collected
from frx.collect.supervise import NotStartedError
from frx.errors import FrxError
from frx.secrets import hide_in_command, is_same_command

FORMAT_VERSION = 1
_REFUSED_WRITE = (
    "\nA trial refuses the writes that it cannot redirect, such as a shell's. --allow-writes DIR lets them through."
)


@contextlib.contextmanager
def trial_folder(folder: Path, tool: str, command: Sequence[str], is_resumed: bool) -> Iterator[None]:
    """Record what the folder is for, or check that it is for this command."""
    state = folder / f"{tool}.json"
    if is_resumed:
        _check_resumable(state, tool, command)
    else:
        about = {"format": f"frx-{tool}", "format_version": FORMAT_VERSION, "command": hide_in_command(command)}
        write_atomically(state, json.dumps(about))
    try:
        yield
    except NotStartedError:
        if list(folder.iterdir()) == [state]:
            state.unlink()
            folder.rmdir()
        raise


def _check_resumable(state: Path, tool: str, command: Sequence[str]) -> None:
    try:
        saved = json.loads(state.read_bytes())
        version = saved["format_version"]
        earlier = list(map(str, saved["command"]))
    except (OSError, ValueError, KeyError, TypeError):
        raise FrxError(f"{state.parent} holds nothing of `frx {tool}` to resume") from None
    if version != FORMAT_VERSION:
        raise FrxError(f"{state} has format version {version}, and this frx reads {FORMAT_VERSION}; upgrade frx")
    if not is_same_command(earlier, command):
        raise FrxError(f"{state.parent} is for another command: {' '.join(hide_in_command(earlier))}")


def require_steps(collected: Collected) -> None:
    """Raise, with the reason, unless a trial ran well and recorded steps."""
    status = collected.bundle.manifest["status"]
    log = collected.bundle.folder / collected.bundle.log.name
    if status == "interrupted":
        raise KeyboardInterrupt
    if status == "timed_out":
        raise FrxError(f"the workload did not finish its steps in time; its output is in {log}")
    hint = _REFUSED_WRITE if collected.was_refused_a_write() else ""
    if not_loaded := collected.note(NOT_LOADED):
        said = f"\nThe workload ended with: {collected.last_words()}{hint}" if collected.last_words() else ""
        raise FrxError(f"the trial recorded nothing. {not_loaded}{said}\nIts output is in {log}")
    if status == "failed":
        problem = f"the workload failed with status {collected.ending.status}: {collected.last_words()}"
        raise FrxError(f"{problem}{hint}\nIts output is in {log}")
    if not collected.recorded.has_steps:
        raise FrxError("the workload ran no step that frx could find; mark one with frx.step_context")
