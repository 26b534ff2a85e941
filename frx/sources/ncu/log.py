"""ncu's own `==ERROR==` and `==WARNING==` lines: notes beside data, and the reason when there is none."""

from __future__ import annotations

import re

from frx.errors import FrxError
from frx.table.table import Note

_MESSAGE = re.compile(r"==(ERROR|WARNING|PROF)== ?(.*)")
_MOST = 200
_SHOWN = 3
# Paths and addresses name people and hosts, and notes end up in briefs that are shared.
_PRIVATE = re.compile(r"(?<![\w:/.])(?:[A-Za-z]:\\|~?/)[^\s'\"()/\\]*+[/\\][^\s'\"()]*+|\b\d{1,3}(?:\.\d{1,3}){3}\b")

PERMISSION_REMEDY = (
    "On a host: run ncu with sudo, or set NVreg_RestrictProfilingToAdminUsers=0 for the nvidia module and reboot. "
    "In a container: start it with --cap-add=SYS_ADMIN; root inside it is not enough. "
    "Under WSL2 or Windows: allow access to the GPU performance counters for all users, in the NVIDIA Control "
    "Panel under Developer."
)
_ANYWHERE = (
    "Check that the program reaches its kernels without ncu. In a container, pass the GPU in (--gpus all); "
    "under WSL2, use the Windows host's driver, 525 or later."
)
_REMEDIES = (
    ("ERR_NVGPUCTRPERM", f"ncu has no permission to read the GPU's counters. {PERMISSION_REMEDY}"),
    (
        r"connect to the CUDA driver|Driver could not be loaded|driver is not compatible",
        "ncu needs an NVIDIA driver at least as new as itself. On a host: check nvidia-smi, then update the driver "
        "or use an older ncu. In a container: start it with --gpus all. Under WSL2: update the Windows host's driver.",
    ),
    ("resource was unavailable", "Another tool holds the counters; pause DCGM (dcgmi profile --pause) or end it."),
    (r"(?i)lock.{0,200}clock|clock.{0,200}lock", "Clocks cannot be locked here; add --clock-control none."),
    (
        "does not exist or is not an executable",
        "Give the program by its absolute path, after all of ncu's options; `frx ncu-command -- PROGRAM` does so.",
    ),
    (r"Option|option '|did not match", "Mend that option, or let `frx ncu-command -- PROGRAM` write the command."),
    (r"returned an error code|LaunchFailed", f"The program failed under ncu. {_ANYWHERE}"),
    (
        "No kernels were profiled",
        "Check the filters (--kernel-name, --launch-skip, NVTX ranges, which do not follow launches from other "
        f"threads), and add --target-processes all for child processes. {_ANYWHERE}",
    ),
)


class NcuLog:
    def __init__(self) -> None:
        self.errors: dict[str, None] = {}
        self.warnings: dict[str, None] = {}
        self.report: str | None = None
        self.connected = False

    def take(self, line: str) -> bool:
        """Keep the line, and return True, if it is one of ncu's. A program's unended line may precede it."""
        found = _MESSAGE.search(line) if "==" in line else None
        if not found:
            return False
        level = found[1]
        text = found[2].strip()[:2000]
        if level == "PROF":
            self.connected = True
            if text.startswith("Report: "):
                self.report = text.removeprefix("Report: ")
            return True
        kept = self.errors if level == "ERROR" else self.warnings
        if len(kept) < _MOST:
            kept[text] = None
        return True

    def notes(self) -> list[Note]:
        notes = []
        for note_id, lead, messages in (
            ("ncu_error", "ncu reported an error, so launches may be missing or incomplete", self.errors),
            ("ncu_warning", "ncu warned", self.warnings),
        ):
            notes += [Note(note_id, f'{lead}: "{_brief(_PRIVATE.sub("...", text))}"') for text in messages][:_SHOWN]
        return notes

    def failure(self, name: str) -> FrxError | None:
        """Return why a file has no data, if ncu said."""
        messages = [*self.errors, *(text for text in self.warnings if "No kernels" in text)]
        if not messages and not self.report:
            messages = list(self.warnings)
        if messages:
            quoted = dict.fromkeys([messages[0], *(text for text in messages if "No kernels" in text)])
            said = " and ".join(f'"{_brief(text, 400)}"' for text in quoted)
            return FrxError(f"{name} holds no kernels. ncu said {said}\n{_remedy_for(messages)}")
        if self.report:
            return FrxError(f"{name} is only ncu's log; the data went to {self.report}. Give frx that file")
        if self.connected:
            return FrxError(
                f"{name} holds ncu's progress lines but no kernels. ncu prints its results when the program ends, "
                "so it was probably stopped early; limit it with --launch-count"
            )
        return None


def _remedy_for(messages: list[str]) -> str:
    for pattern, remedy in _REMEDIES:
        if any(re.search(pattern, message) for message in messages):
            return remedy
    return _ANYWHERE


def _brief(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[:limit] + "..."
