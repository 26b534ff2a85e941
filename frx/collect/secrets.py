"""Keep credentials out of a bundle, which is made to be passed on."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

HIDDEN = "[hidden]"
_NAME = r"(?:[\w.-]*[._-])?(?:(?:api|access|secret|private|auth)?[_-]?key|token|secret|passw(?:or)?d|credentials?)"
_SECRET_NAME = re.compile(rf"(?i)-*{_NAME}")
_ASSIGNED = re.compile(rf"(?i)(?<![\w.-])(?:-*{_NAME}=|--{_NAME} +)([^\s'\"]+)|://[^\s/:@]+:([^\s/@]+)@")
_SHORTEST = 6  # a shorter value would also match ordinary words and numbers in a log


def _in_command(command: Sequence[str]) -> list[str]:
    flagged = [word for flag, word in pairwise(command) if flag[:1] == "-" and _SECRET_NAME.fullmatch(flag)]
    return flagged + [found[1] or found[2] for word in command for found in _ASSIGNED.finditer(word)]


def hide_in_command(command: Sequence[str]) -> list[str]:
    values = _in_command(command)
    return [
        HIDDEN if word in values else _ASSIGNED.sub(lambda found: found[0].replace(found[1] or found[2], HIDDEN), word)
        for word in command
    ]


def secret_pattern(command: Sequence[str], environment: Mapping[str, str]) -> re.Pattern[bytes] | None:
    """The values that the workload was given under a secret's name."""
    values = {*_in_command(command), *(value for name, value in environment.items() if _SECRET_NAME.fullmatch(name))}
    longest_first = sorted((os.fsencode(value) for value in values if len(value) >= _SHORTEST), key=len, reverse=True)
    return re.compile(b"|".join(map(re.escape, longest_first))) if longest_first else None
