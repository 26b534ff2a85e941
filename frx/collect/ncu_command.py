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
from frx.rulebook.ncu_metrics import Request

PROFILE_SUFFIXES = (".csv", ".txt", ".log")  # what a new profile may replace
PLACEHOLDER = ("./your_app",)
# sudo drops these, after which another GPU or another library would be profiled.
_KEPT_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH", "PYTHONPATH")
_BARE = re.compile(r"[\w@%+=:,./^-]+")


@dataclass(frozen=True)
class Filters:
    kernel_name: str | None = None
    launch_skip: int | None = None
    launch_count: int | None = None
    target_processes: str | None = None
    extra: Sequence[str] = ()

    def words(self) -> list[str]:
        options = {
            "--target-processes": self.target_processes,
            "--kernel-name": self.kernel_name,
            "--launch-skip": self.launch_skip,
            "--launch-count": self.launch_count,
        }
        return [word for name, value in options.items() if value is not None for word in (name, str(value))] + [
            *self.extra
        ]


def ncu_options(request: Request, filters: Filters) -> list[str]:
    words = ["--config-file", "off", "--csv", "--page", "raw", "--print-units", "base"]
    if request.instances:
        words += ["--print-metric-instances", "details"]
    words += [word for section in request.sections for word in ("--section", section)]
    if request.metrics:
        words += ["--metrics", ",".join(request.metrics)]
    return words + filters.words()


def with_environment(words: Sequence[str]) -> list[str]:
    kept = [f"{name}={os.environ[name]}" for name in _KEPT_VARIABLES if name in os.environ]
    return ["env", *kept, *words] if kept and os.name == "posix" else list(words)


def awkward_words(words: Iterable[str]) -> list[str]:
    """Those that `$(...)` would split or expand, or that would mean something else when pasted."""
    return [word for word in words if not _BARE.fullmatch(word)]


def wrapper_script(words: Sequence[str]) -> list[str]:
    """Bare words that run a command which itself cannot be written in bare words."""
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
