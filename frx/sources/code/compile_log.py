"""The errors in a compiler's log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from frx.sources.code.source.device_only import DeviceOnly

_DEVICE_ERROR = re.compile(r"^(.*?)\((\d{1,10})\): (?:catastrophic )?error(?: #[\w-]++)?: (.*)", re.MULTILINE)
_HOST_ERROR = re.compile(r"^(.*?):(\d{1,10}):\d++: (?:fatal )?error: (.*)", re.MULTILINE)
_NAME_MAP = "__nv_name_map"  # the file in which NVRTC puts the instances that it was asked for
_ERROR_IN_NAME = re.compile(rf"^{_NAME_MAP}\(\d++\): error.*\n.*", re.MULTILINE)
_MOST_SHOWN = 5


class Diagnostic(NamedTuple):
    file: str
    line: int
    message: str


def device_errors(log: str) -> list[Diagnostic]:
    """Return the errors of NVIDIA's front end, as opposed to those of a host compiler or ptxas."""
    return _diagnostics(_DEVICE_ERROR, log)


def refused_instances(log: str, instances: Sequence[str]) -> list[str]:
    """Return the instances of templates whose very names NVRTC could not compile."""
    errors = "".join(_ERROR_IN_NAME.findall(log))
    return [instance for instance in instances if instance in errors]


def reports_undefined_name(message: str) -> bool:
    """Return whether the source uses a name that it does not define.

    An error in an instance's name, as with a host template's argument, is no fault of the source.
    """
    return any("is undefined" in line and _NAME_MAP not in line for line in message.split("\n"))


def explain_failure(unit: DeviceOnly, log: str, has_nvcc: bool) -> str:
    """Return the first errors under the user's file names, with the likely remedy."""
    lines = [f"{unit.main.name} does not compile:", *_error_lines(unit, log)[:_MOST_SHOWN]]
    if unit.missing:
        lines.append(f"Not found: {', '.join(unit.missing[:_MOST_SHOWN])}. Give the folder with -I.")
    elif not has_nvcc and "#include" in unit.main.text:
        lines.append("Host code and host headers were left out, for NVRTC. If the kernels need them, put nvcc on PATH.")
    return "\n".join(lines)


def _diagnostics(pattern: re.Pattern[str], log: str) -> list[Diagnostic]:
    return [Diagnostic(file, int(line), message) for file, line, message in pattern.findall(log)]


def _error_lines(unit: DeviceOnly, log: str) -> list[str]:
    paths = {key: source.name for key, source in unit.sources.items()}
    errors = [*device_errors(log), *_diagnostics(_HOST_ERROR, log)]
    if errors:
        return list(dict.fromkeys(f"{paths.get(file, file)}:{line}: {message}" for file, line, message in errors))
    return [line for line in log.splitlines() if "error" in line or "fatal" in line] or [log[:500]]
