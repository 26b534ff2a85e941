"""Run a workload to its end: signals reach it, and nothing of it is left after it was cut short."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frx.collect import reaper
from frx.collect.output import Log, Relay
from frx.errors import FrxError

_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")  # these go to the whole group, as from a terminal
_ENDING = (*_FROM_THE_KEYBOARD, "SIGTERM", "SIGHUP")
_PATIENCE = 3


class NotStartedError(FrxError):
    pass


@dataclass
class Ending:
    status: int = 0  # as a shell gives it
    died_of: str | None = None
    interrupted_by: str | None = None
    timed_out: bool = False


def supervise(
    command: Sequence[str],
    environment: Mapping[str, str],
    log: Log,
    temporary: Path,
    started: Callable[[int], None],
    is_trial: bool = False,
    timeout_s: float | None = None,
) -> Ending:
    token, ending = uuid.uuid4().hex, Ending()
    watch = [sys.executable, "-P", reaper.__file__, token, str(temporary)]
    silent: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(watch, stdin=subprocess.PIPE, bufsize=0, **silent) as watcher:

        def tell(word: object) -> None:
            with contextlib.suppress(OSError):
                watcher.stdin.write(f"{word}\n".encode())  # type: ignore[union-attr]

        relays = [Relay(stream, log) for stream in _our_streams(is_trial)]
        try:
            process = subprocess.Popen(
                command,
                env={**environment, reaper.TOKEN: token},
                stdin=subprocess.DEVNULL if is_trial else None,
                stdout=relays[0].theirs,
                stderr=relays[-1].theirs,
                start_new_session=True,
            )
        except OSError as error:
            tell("done")
            reason = (
                "it is not on PATH"
                if isinstance(error, FileNotFoundError) and os.sep not in command[0]
                else error.strerror
            )
            raise NotStartedError(f"cannot run {command[0]}: {reason}") from None
        finally:
            for relay in relays:
                relay.start()
        tell(process.pid)
        with _forwarding(process, ending):
            started(process.pid)
            try:
                process.wait(timeout_s)
            except subprocess.TimeoutExpired:
                ending.timed_out = True
            # What a job that ends by itself leaves running, such as an upload, is left as a shell would leave it.
            if is_trial or ending.interrupted_by or process.returncode is None or process.returncode < 0:
                reaper.reap(token, process.pid)
            code = process.wait()
        tell("done")
    for relay in relays:
        relay.finish()
    ending.status = 128 - code if code < 0 else code
    ending.died_of = {one.value: one.name for one in signal.Signals}.get(-code)
    return ending


def _our_streams(is_trial: bool) -> list[int | None]:
    """Return where output and errors go. If that is one place, they share a relay, and so keep their order."""
    if is_trial:
        return [None]
    with contextlib.suppress(OSError):
        if os.path.samestat(os.fstat(1), os.fstat(2)):
            return [1]
    return [1, 2]


@contextlib.contextmanager
def _forwarding(process: subprocess.Popen[bytes], ending: Ending) -> Iterator[None]:
    interrupts = []

    def forward(number: int, _: object) -> None:
        name = signal.Signals(number).name
        ending.interrupted_by = name if name in _ENDING else ending.interrupted_by
        with contextlib.suppress(OSError):
            if name == "SIGTSTP":
                os.killpg(process.pid, signal.SIGSTOP)
                os.kill(os.getpid(), signal.SIGSTOP)
                os.killpg(process.pid, signal.SIGCONT)
            elif name not in _FROM_THE_KEYBOARD:
                process.send_signal(number)
            elif sys.platform != "win32":  # there, the console has told it already
                interrupts.append(name)
                os.killpg(process.pid, number if len(interrupts) < _PATIENCE else signal.SIGKILL)

    names = (*_ENDING, "SIGUSR1", "SIGUSR2", "SIGTSTP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {n: signal.signal(n, forward) for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
