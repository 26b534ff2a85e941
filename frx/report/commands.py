"""The commands that a report tells its reader to run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Sequence

from frx.collect.ncu_command import PLACEHOLDER, Filters, ncu_options
from frx.kernel_names import function_name
from frx.rulebook.gpu import Gpu
from frx.rulebook.gpu_specs import Model
from frx.rulebook.model import Rulebook
from frx.rulebook.ncu_metrics import RECENT_NAMES, recipe, request, target_chips


def kernel_filter(kernel: str | None) -> str | None:
    """Return what `--kernel-name` must be given, if the name yields a plain identifier."""
    name = function_name(kernel or "")
    return name if re.fullmatch(r"[A-Za-z_]\w{0,120}", name, re.ASCII) else None


class Commands:
    def __init__(self, book: Rulebook, workload: Sequence[str]) -> None:
        self.book = book
        self.workload = workload or PLACEHOLDER

    def validate(self, facts: Iterable[str], kernel: str | None, gpu: Gpu, measured: Collection[str] = ()) -> str:
        """Return an ncu command for just these facts and the duration. `measured` are the input's metrics."""
        model = Model("", gpu.family or "", gpu.cc) if gpu.family or gpu.cc else None
        needed = recipe(self.book, ["launch.duration", *facts])
        wanted = request(self.book, needed, target_chips(self.book, model))
        # A name that the input has shows how new the user's ncu is at least.
        wanted = wanted.for_release(max((RECENT_NAMES.get(metric, ()) for metric in measured), default=()))
        options = ncu_options(wanted, Filters(kernel_filter(kernel)))
        return shlex.join(["ncu", "--config-file", "off", *options, *self.workload])

    def collect(self, kernel: str | None, gpu: Gpu, launches: int | None = None, skip: int | None = None) -> str:
        """Return a command that prints a profile with everything that the rules read."""
        words = ["frx", "ncu-command"]
        if gpu.cc in self.book.specs.capabilities:
            words += ["--gpu-model", f"sm_{gpu.cc}".replace(".", "")]
        if name := kernel_filter(kernel):
            words += ["--kernel-name", name]
        if skip:
            words += ["--launch-skip", str(skip)]
        if launches:
            words += ["--launch-count", str(launches)]
        return f"sudo $({shlex.join([*words, '--', *self.workload])})"
