"""The error that users see, and the wording of its suggestions."""

from __future__ import annotations

from collections.abc import Iterable


class FrxError(Exception):
    """Bad input or a failed run. The message names the cause and, where there is one, the remedy."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return `; did you mean "x"?` for the closest choice, or nothing if none is close."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower()[:200], by_lower, n=1, cutoff=0.7)
    return f'; did you mean "{by_lower[close[0]]}"?' if close else ""


def unexpected(error: Exception) -> str:
    """Return one line for an exception that no code foresaw."""
    reason = " ".join(str(error).split())[:200]
    return f"unexpected {type(error).__name__}: {reason}. This is a fault in frx; `frx --debug ...` shows where"
