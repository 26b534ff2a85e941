"""Keep credentials out of bundles and reports, which are made to be passed on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

HIDDEN = "[hidden]"
_SHORTEST = 6  # a shorter value would also match ordinary words and numbers in a log

# A name is judged by its last word, and by the one before where that is ambiguous.
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS_SECRET = re.compile(r"(password|passwd|passphrase|secret|credentials?|signature|(api|access|secret)key)$")
_SECRET_WORDS = frozenset(("auth", "authorization", "cookie", "sig", "pat"))
_SECRET_KEYS = re.compile(
    "api|access|secret|private|auth|account|license|master|signing|encryption|ssh|aws|hf|wandb|comet|openai"
)
_DATA_KEYS = re.compile(
    "labels?|text|image|audio|video|input|output|target|source|data|caption|prompt|response|content|json|feature|"
    "column|field|index|id|sort|group|cache|metric|loss|state|model"
)
_TEXT_TOKENS = re.compile(
    "pad|eos|bos|unk|sep|cls|mask|eot|eod|stop|start|end|image|special|placeholder|initializer|first|last|next|per|"
    "max|min|new"
)
_OTHER_PASSES = re.compile("forward|backward|single|one|two|first|second|multi|num|per")
_FIELD_NAME = re.compile(r"[a-z_./]{1,12}")  # no key is this short and plain
_FIGURE = re.compile(r"\d{1,9}[./]\d{1,20}[a-z%,]{0,3}")  # as in "ms/token: 12.3"
_SWITCHES = frozenset(("true", "false", "none", "null", "yes", "no", HIDDEN))

# Every repeat is bounded or cannot fail, so a search is linear in the text.
_NAMED_VALUE = re.compile(
    r"""(?<![\w.-])(?:(?P<flag>--[\w.-]{1,80}+)[ \t]{1,8}(?!-)|(?P<name>[\w.-]{1,80}+)\\?["']?[ \t]?[=:][ \t]?)"""
    r"""(?=(?:(?:Bearer|Basic|Token)[ \t])?(?:\\?"(?P<double>[^"\\\n]{1,4096}+)|'(?P<single>[^'\n]{1,4096}+)"""
    r"""|(?P<bare>[^\s"'&]{1,4096}+)))""",
    re.IGNORECASE,
)
_TELLING_FORMS = re.compile(
    r"(?<=[a-z])://(?:[^\s/:@]{0,256}+:(?P<password>[^\s/]{1,512})|(?P<user>[^\s/:@]{1,512}+))@"
    r"|\b[Bb]earer[ \t](?P<bearer>[\w.~+/=-]{8,}+)"
    r"|\b(?P<prefixed>(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-)(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}+)"
)
_WORTH_A_SEARCH = re.compile(r"pass|pwd|secret|token|key|auth|bearer|cookie|cred|sig|pat|://|hf_|gh._|sk-|xox")
_PLAIN_USERS = frozenset(("git", "anonymous"))


def is_secret(name: str, value: str) -> bool:
    """Return whether an option, a variable or a key holds a credential."""
    *before, last = [word.lower() for word in _WORDS.findall(name)] or [""]
    qualifier = before[-1] if before else ""
    if value.lower() in _SWITCHES or _FIGURE.fullmatch(value):
        return False
    if _ALWAYS_SECRET.search(last) or last in _SECRET_WORDS:
        return True
    if last == "key":
        if _SECRET_KEYS.fullmatch(qualifier) or name.lower() == "--key":
            return True
        return not _DATA_KEYS.fullmatch(qualifier) and not _FIELD_NAME.fullmatch(value)
    if last == "pwd":
        return bool(qualifier)  # PWD is the working folder
    if last.endswith("token"):
        return not _TEXT_TOKENS.fullmatch(qualifier)
    return last == "pass" and not _OTHER_PASSES.fullmatch(qualifier)


def _spans_in(text: str) -> Iterator[tuple[int, int]]:
    if not _WORTH_A_SEARCH.search(text.lower()):
        return
    for found in _NAMED_VALUE.finditer(text):
        group = found.lastgroup or ""
        if is_secret(found["flag"] or found["name"], found[group]):
            yield found.span(group)
    for found in _TELLING_FORMS.finditer(text):
        if found["user"] not in _PLAIN_USERS:
            yield found.span(found.lastgroup or "")


def hide_in_text(text: str, shortest: int = 1) -> str:
    """Hide what is a credential by its form: NAME=VALUE, a header, a JSON key, or part of a URL."""
    parts = []
    done = 0
    for start, end in sorted(_spans_in(text)):
        if start >= done and end - start >= shortest:
            parts += [text[done:start], HIDDEN]
            done = end
    return "".join([*parts, text[done:]])


def _whole_word_secrets(command: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the places and values of secrets that fill the rest of a word, spaces and all."""
    for at, (flag, word) in enumerate(pairwise(command), 1):
        if re.fullmatch(r"-[\w.-]+", flag) and not word.startswith("--") and is_secret(flag, word):
            yield at, word
    for at, word in enumerate(command):
        name, _, value = word.partition("=")
        if value and re.fullmatch(r"-[\w.-]+", name) and is_secret(name, value):
            yield at, value


def hide_in_command(command: Sequence[str]) -> list[str]:
    words = list(command)
    for at, value in _whole_word_secrets(command):
        words[at] = command[at].removesuffix(value) + HIDDEN
    return [hide_in_text(word) for word in words]


def is_same_command(saved: Sequence[str], command: Sequence[str]) -> bool:
    """Return whether a saved command is this one. Whatever was hidden in it matches anything."""
    patterns = (".*".join(map(re.escape, word.split(HIDDEN, 4))) for word in saved)
    fits = (re.fullmatch(pattern, word, re.DOTALL) for pattern, word in zip(patterns, command, strict=True))
    return list(saved) == hide_in_command(command) or (len(saved) == len(command) and all(fits))


class LogFilter:
    """Hides the secrets that a workload was given wherever it prints them, and others by their form."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        values = {value for _, value in _whole_word_secrets(command)}
        values |= {value for name, value in environment.items() if is_secret(name, value)}
        for text in (*command, *environment.values()):
            values |= {text[start:end] for start, end in _spans_in(text)}
        known = sorted((os.fsencode(value) for value in values if len(value) >= _SHORTEST), key=len, reverse=True)
        self._known = re.compile(b"|".join(map(re.escape, known))) if known else None

    def __call__(self, output: bytes) -> bytes:
        if self._known:
            output = self._known.sub(HIDDEN.encode(), output)
        return hide_in_text(output.decode("latin-1"), _SHORTEST).encode("latin-1")  # Latin-1 keeps every byte
