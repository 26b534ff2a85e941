"""End what is left of a workload. As a script, it waits for frx to die, even by SIGKILL, and does it then."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import time

import psutil

TOKEN = "FRX_RUN_TOKEN"
_GRACE_S = 2.0


def _members(token: str, session: int | None) -> list[psutil.Process]:
    """Return the workload's processes: by session, and by environment, since torchrun gives each worker a session."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            in_session = sys.platform != "win32" and os.getsid(process.pid) == session
            if process.status() != psutil.STATUS_ZOMBIE and (in_session or process.environ().get(TOKEN) == token):
                found.append(process)
    return found


def reap(token: str, session: int | None) -> None:
    """Ask the workload's processes to end, and kill those that have not after a while."""
    deadline = time.monotonic() + _GRACE_S
    asked: set[int] = set()
    while (members := _members(token, session)) and time.monotonic() < deadline + _GRACE_S:
        for process in members:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process.pid not in asked:
                    process.terminate()
        asked |= {process.pid for process in members}
        time.sleep(0.05)


def _watch(token: str, temporary: str) -> None:
    """Clean up if standard input ends without "done". Before that word, frx sends the workload's process id."""
    said = sys.stdin.read().split()
    if "done" not in said:
        reap(token, int(said[0]) if said else None)
        shutil.rmtree(temporary, ignore_errors=True)


if __name__ == "__main__":
    _watch(*sys.argv[1:])
