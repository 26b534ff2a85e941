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

from frx.collect import reaper
from frx.collect.output import Relay, WorkloadLog
from frx.errors import FrxError

_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")  # these go to the whole group, as from a terminal
_ENDING = (*_FROM_THE_KEYBOARD, "SIGTERM", "SIGHUP")
_INTERRUPTS_TO_KILL = 3


class NotStartedError(FrxError):
    """The workload could not be started, so its run holds nothing."""


@dataclass
class Ending:
    status: int = 0  # as a shell gives it
    died_of: str | None = None
    interrupted_by: str | None = None
    timed_out: bool = False


def supervise(
    command: Sequence[str],
    environment: Mapping[str, str],
    log: WorkloadLog,
    temporary: Path,
    started: Callable[[int], None],
    is_trial: bool = False,
    timeout_s: float | None = None,
) -> Ending:
    """Run a command to its end, and return how it ended. `started` gets its process id."""
    token = uuid.uuid4().hex
    ending = Ending()
    with _reaper_on_call(token, temporary) as tell_reaper:
        relays = [Relay(stream, log) for stream in _our_streams(is_trial)]
        try:
            process = _start(command, {**environment, reaper.TOKEN: token}, relays, is_trial)
        except NotStartedError:
            tell_reaper("done")
            raise
        tell_reaper(str(process.pid))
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
        tell_reaper("done")
    for relay in relays:
        relay.finish()
    ending.status = 128 - code if code < 0 else code
    ending.died_of = {one.value: one.name for one in signal.Signals}.get(-code)
    return ending


@contextlib.contextmanager
def _reaper_on_call(token: str, temporary: Path) -> Iterator[Callable[[str], None]]:
    """Start the process that ends the workload if frx dies, and give a function that sends it a word."""
    with subprocess.Popen(
        [sys.executable, "-P", reaper.__file__, token, str(temporary)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:

        def tell(word: str) -> None:
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.write(f"{word}\n".encode())

        yield tell


def _start(
    command: Sequence[str], environment: Mapping[str, str], relays: Sequence[Relay], is_trial: bool
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL if is_trial else None,
            stdout=relays[0].theirs,
            stderr=relays[-1].theirs,
            start_new_session=True,
        )
    except OSError as error:
        is_not_on_path = isinstance(error, FileNotFoundError) and os.sep not in command[0]
        reason = "it is not on PATH" if is_not_on_path else error.strerror
        raise NotStartedError(f"cannot run {command[0]}: {reason}") from None
    finally:
        for relay in relays:
            relay.start()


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
    """Pass the signals that frx gets on to the workload, and note in `ending` those that end it."""
    interrupts = []

    def forward(number: int, _: object) -> None:
        name = signal.Signals(number).name
        if name in _ENDING:
            ending.interrupted_by = name
        with contextlib.suppress(OSError):
            if name == "SIGTSTP":
                os.killpg(process.pid, signal.SIGSTOP)
                os.kill(os.getpid(), signal.SIGSTOP)
                os.killpg(process.pid, signal.SIGCONT)
            elif name not in _FROM_THE_KEYBOARD:
                process.send_signal(number)
            elif sys.platform != "win32":  # there, the console has told it already
                interrupts.append(name)
                os.killpg(process.pid, number if len(interrupts) < _INTERRUPTS_TO_KILL else signal.SIGKILL)

    before = {number: signal.signal(number, forward) for number in _signals_to_forward()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _signals_to_forward() -> list[int]:
    """Return the signals that this thread can handle, but for those that are ignored or that native code handles."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in (*_ENDING, "SIGUSR1", "SIGUSR2", "SIGTSTP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
