"""Build the ncu command line for a set of facts."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from frx.atomic import write_atomically
from frx.errors import FrxError
from frx.paths import cache_folder
from frx.rulebook.ncu_metrics import MetricRequest

PROFILE_SUFFIXES = (".csv", ".txt", ".log")  # what a new profile may replace
PLACEHOLDER = ("./your_app",)
MOST_LAUNCHES = 200  # each is replayed tens of times, so these take minutes
NOT_NCCL = "regex:^(?!nccl)"  # the other ranks do not replay with it
_OF_RANGES = ("range", "app-range")  # replay modes that have no single launches to choose among
# sudo drops these, after which another GPU or another library would be profiled.
_KEPT_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH", "PYTHONPATH")
_BARE = re.compile(r"[\w@%+=:,./^-]+")


@dataclass(frozen=True)
class Filters:
    """Which launches to profile. Unless the user chooses, collectives are left out and the number is bounded."""

    kernel_name: str | None = None
    launch_skip: int | None = None
    launch_count: int | None = None
    target_processes: str | None = None
    extra: Sequence[str] = ()
    all_launches: bool = False

    def _is_given(self, *options: str) -> bool:
        parts = {part for word in self.extra for part in word.split("=")}
        return bool(parts & {*options, *_OF_RANGES})

    @property
    def skips_collectives(self) -> bool:
        return self.kernel_name is None and not self._is_given("-k", "--kernel-name", "--kernel-id")

    @property
    def default_count(self) -> int | None:
        is_chosen = self.launch_count is not None or self.all_launches or self._is_given("-c", "--launch-count")
        return None if is_chosen else MOST_LAUNCHES

    def default_notes(self) -> list[str]:
        notes = []
        if self.skips_collectives:
            notes.append("NCCL kernels are left out, since replaying one hangs; --kernel-name chooses others")
        if self.default_count:
            notes.append(
                f"only the first {self.default_count} launches are profiled; "
                "--launch-skip, --launch-count and --all-launches change that"
            )
        return notes

    def words(self) -> list[str]:
        options = {
            "--target-processes": self.target_processes,
            "--kernel-name": NOT_NCCL if self.skips_collectives else self.kernel_name,
            "--launch-skip": self.launch_skip,
            "--launch-count": self.default_count or self.launch_count,
        }
        given = [word for name, value in options.items() if value is not None for word in (name, str(value))]
        return [*given, *self.extra]


def ncu_options(request: MetricRequest, filters: Filters) -> list[str]:
    words = ["--csv", "--page", "raw", "--print-units", "base"]
    if request.instances:
        words += ["--print-metric-instances", "details"]
    words += [word for section in request.sections for word in ("--section", section)]
    if request.metrics:
        words += ["--metrics", ",".join(request.metrics)]
    return words + filters.words()


def with_environment(words: Sequence[str]) -> list[str]:
    """Return a command that keeps the variables which matter to a profile, even under sudo."""
    kept = [f"{name}={os.environ[name]}" for name in _KEPT_VARIABLES if name in os.environ]
    return ["env", *kept, *words] if kept and os.name == "posix" else list(words)


def awkward_words(words: Iterable[str]) -> list[str]:
    """Return the words that `$(...)` would split or expand, or that would mean something else when pasted.

    The default filter passes through `$(...)` as it is, and a terminal is given the quoted form.
    """
    return [word for word in words if word != NOT_NCCL and not _BARE.fullmatch(word)]


def wrapper_script(words: Sequence[str]) -> list[str]:
    """Write a script for a command that has awkward words, and return bare words that run it."""
    text = f"#!/bin/sh\nexec {shlex.join(words)}\n".encode(errors="surrogateescape")
    folder = cache_folder()
    if not folder or awkward_words([str(folder)]):
        raise FrxError(
            f"the argument {awkward_words(words)[0]!r} would not survive $(...), and there is no cache folder for a "
            'wrapper script; add --shell and run: eval "sudo $(frx ncu-command --shell ...)"'
        )
    script = folder / f"ncu-{hashlib.sha256(text).hexdigest()[:12]}.sh"
    write_atomically(script, text)
    return ["/bin/sh", str(script)]
