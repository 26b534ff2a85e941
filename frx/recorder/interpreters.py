"""Tell whether a command starts a Python that will load the recorder."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")
_PYTHON = re.compile(r"(?i)(python|pypy)[\d.]*[tdw]?(\.exe)?")


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def python_command(command: Sequence[str]) -> list[str] | None:
    """Return the command as Python gets it, following a script's first line. Return None if it is not Python."""
    if is_python(command[0]):
        return list(command)
    try:
        with open(command[0], "rb") as file:
            first_line = file.readline(512)
    except OSError:
        return None
    words = os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []
    if words and os.path.basename(words[0]) == "env":
        del words[0]
    return [*words, *command] if words and is_python(words[0]) else None


def why_unrecorded(command: Sequence[str], environment: Mapping[str, str]) -> str | None:
    """Return why this Python command would run without the recorder, or None if nothing is in its way."""
    if flag := _isolating_flag(command[1:]):
        return f"Python is started with -{flag}"
    if "FRX_RECORDER" not in environment:
        return "the environment is cleared before Python starts"
    if BOOT not in environment.get("PYTHONPATH", "").split(os.pathsep):
        return "PYTHONPATH is replaced before Python starts"
    return None


def _isolating_flag(arguments: Sequence[str]) -> str | None:
    """Return the letter of a flag that keeps Python from loading sitecustomize through PYTHONPATH."""
    words = iter(arguments)
    for word in words:
        if word == "-" or not word.startswith("-"):
            break
        if word == "--check-hash-based-pycs":
            next(words, None)
        if word.startswith("--"):
            continue
        for length, letter in enumerate(word[1:], 2):
            if letter in "IES":
                return letter
            if letter in "cm":
                return None
            if letter in "WX":  # its value is the rest of the word, or the next one
                if length == len(word):
                    next(words, None)
                break
    return None
