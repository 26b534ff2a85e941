"""Keep credentials out of bundles and reports, which are made to be passed on."""

from __future__ import annotations

import os
import re
import string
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
    "labels?|dataset|split|text|image|audio|video|input|output|target|source|data|caption|prompt|response|content|json|feature|"
    "column|field|index|id|sort|group|cache|metric|loss|state|model"
)
_TEXT_TOKENS = re.compile(
    "pad|eos|bos|unk|sep|cls|mask|eot|eod|stop|start|end|image|special|placeholder|initializer|first|last|next|per|"
    "max|min|new|no"
)
_OTHER_PASSES = re.compile("forward|backward|single|one|two|first|second|multi|num|per")
_FIELD_NAME = re.compile(r"[a-z_./]{1,12}")  # no key is this short and plain
_FIGURE = re.compile(r"\d{1,9}[./]\d{1,20}[a-z%,;)]{0,4}")  # as in "ms/token: 12.3"
_SWITCHES = frozenset(("true", "false", "none", "null", "yes", "no", HIDDEN))

# Every repeat is bounded or cannot fail, so a search is linear in the text.
_COLOUR = r"(?:\x1b\[[\d;]{1,16}m){0,4}"
_BETWEEN = (  # a name and its value, as in code, JSON, a tuple, a table or a row of dots
    r"""(?:\\?["']\]?)?""" + _COLOUR + r"""(?::[ ]str)?(?:[ \t]{0,40}+(?:[=:|│]|\.{3,80}+)|(?<=["']),)[ \t]{0,40}+"""
)
# Of a value without quotes this takes only the first character, and _BareValues finds the end.
_NAMED_VALUE = re.compile(
    r"(?:(?P<flag>--[\w.-]{1,80}+)[ \t]{1,8}(?!-)|(?P<name>[\w.-]{1,80}+)" + _BETWEEN + ")"
    r"(?=" + _COLOUR + r"(?:(?:Bearer|Basic|Token)[ \t])?"
    r"""(?:\\?"(?P<double>[^"\\\n]{1,4096}+)|'(?P<single>[^'\n]{1,4096}+)"""
    r"""|(?P<bare>[^\s"'&\x1b])))""",
    re.IGNORECASE,
)
_TELLING_FORMS = re.compile(
    r"(?<=[a-z])://(?:[^\s/:@]{0,256}+:(?P<password>[^\s/]{1,512})|(?P<user>[^\s/:@]{1,512}+))@"
    r"|\b[Bb]earer[ \t](?P<bearer>[\w.~+/=-]{8,}+)"
    r"|\b(?P<prefixed>(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-)(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}+)"
    r"|(?:\bwandb login|\blogin -p|\bAPI key)[ ](?=\S{0,80}\d)(?P<spoken>[\w-]{8,}+)"
    r"|\bcurl (?:\S{1,200}+ ){0,8}?(?:-u|--user) [^\s:]{1,80}+:(?P<curl>\S{1,512}+)"
    r"|\bhooks\.slack\.com/services/(?P<webhook>[\w/]{1,200}+)"
)
_EVERYDAY_WORDS = frozenset(("key", "pass", "signature", "sig", "pat", "auth"))  # as in "missing key: layer.0"
_RANDOM_LOOKING = re.compile(r"[\w+/=-]{12,}")
_END_OF_BARE_VALUE = re.compile(r"""[\s"'&\x1b]|[,;]\w{1,40}+=""")  # or the next setting, as in token=X,dtype=float32
_LONGEST_BARE_VALUE = 4096
# A job waits for its log, so the patterns above are tried only where one of these quick ones finds something.
_END_OF_A_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|auth(?:orization)?|cookie|credentials?|sig(?:nature)?|pat)"
    r"(?![a-z_])"
)
_LONGEST_NAME = 80
_NAME_BEFORE = re.compile(r"[\w.-]+")  # on reversed text
_HINTS = ("://", "earer", "hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "pat_", "pat-", "sk-", "xox")
_HINTS_OF_COMMANDS = ("login", "API key", "curl")
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # unlike lower(), it keeps positions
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


class _BareValues:
    """Finds the values without quotes in a text. In a=b=c they all end at one place, which is searched for once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._searched_from = 0
        self._end = -1

    def at(self, start: int) -> str:
        if not self._searched_from <= start <= self._end:
            found = _END_OF_BARE_VALUE.search(self._text, start)
            self._searched_from = start
            self._end = found.start() if found else len(self._text)
        return self._text[start : min(self._end, start + _LONGEST_BARE_VALUE)]


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each credential in a text. They may overlap, and are in no order."""
    yield from _spans_by_name(text)
    if any(hint in text for hint in (*_HINTS, *_HINTS_OF_COMMANDS)):
        for found in _TELLING_FORMS.finditer(text):
            if found["user"] not in _PLAIN_USERS:
                yield found.span(found.lastgroup or "")


def _spans_by_name(text: str) -> Iterator[tuple[int, int]]:
    bare_values = _BareValues(text)
    done = 0
    for ending in _END_OF_A_NAME.finditer(text.translate(_LOWER_CASE)):
        if ending.start() < done or not (found := _named_value_at(text, ending.end())):
            continue
        quoting = found.lastgroup or ""
        start = found.start(quoting)
        value = bare_values.at(start) if quoting == "bare" else found[quoting]
        name = found["flag"] or found["name"]
        is_prose = name.lower() in _EVERYDAY_WORDS and "=" not in found[0] and not _RANDOM_LOOKING.fullmatch(value)
        if value and not is_prose and is_secret(name, value):
            done = start + len(value)
            yield start, done


def _named_value_at(text: str, end_of_name: int) -> re.Match[str] | None:
    """Match the name that reaches up to a place, and the value that follows it."""
    backwards = _NAME_BEFORE.match(text[max(end_of_name - _LONGEST_NAME, 0) : end_of_name][::-1])
    return _NAMED_VALUE.match(text, end_of_name - backwards.end()) if backwards else None


def hide_in_text(text: str, shortest: int = 1) -> str:
    """Hide what is a credential by its form: NAME=VALUE, a header, a JSON key, or part of a URL."""
    parts = []
    done = 0
    for start, end in sorted(_secret_spans(text)):
        if start >= done and end - start >= shortest:
            parts += [text[done:start], HIDDEN]
            done = end
    return "".join([*parts, text[done:]])


def _whole_word_secrets(command: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the places and values of secrets that fill the rest of a word, spaces and all."""
    for at, (flag, word) in enumerate(pairwise(command), 1):
        # An override such as `--opts WANDB.KEY X` has no dash.
        if re.fullmatch(r"-[\w.-]+|\w+(\.\w+)+", flag) and not word.startswith("--") and is_secret(flag, word):
            yield at, word
    for at, word in enumerate(command):
        name, _, value = word.partition("=")
        if value and re.fullmatch(r"-[\w.-]+", name) and is_secret(name, value):
            yield at, value


def hide_in_command(command: Sequence[str]) -> list[str]:
    """Return a command with its credentials hidden, to be shown or saved."""
    words = list(command)
    for at, value in _whole_word_secrets(command):
        words[at] = command[at].removesuffix(value) + HIDDEN
    return [hide_in_text(word) for word in words]


def is_same_command(saved: Sequence[str], command: Sequence[str]) -> bool:
    """Return whether a saved command is this one. Whatever was hidden in it matches anything."""
    if list(saved) == hide_in_command(command):
        return True
    return len(saved) == len(command) and all(map(_is_same_word, saved, command))


def _is_same_word(saved: str, word: str) -> bool:
    if HIDDEN not in saved:
        return saved == word
    first, *middle, last = saved.split(HIDDEN)
    if not word.startswith(first):
        return False
    done = len(first)
    for part in middle:  # the earliest place of each leaves the most room for the rest
        at = word.find(part, done)
        if at < 0:
            return False
        done = at + len(part)
    return word.endswith(last, done)


class LogFilter:
    """Hides the secrets that a workload was given wherever it prints them, and others by their form."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        values = {value for _, value in _whole_word_secrets(command)}
        values |= {value for name, value in environment.items() if is_secret(name, value)}
        for text in (*command, *environment.values()):
            values |= {text[start:end] for start, end in _secret_spans(text)}
        known = sorted((os.fsencode(value) for value in values if len(value) >= _SHORTEST), key=len, reverse=True)
        self._known = re.compile(b"|".join(map(re.escape, known))) if known else None

    def __call__(self, output: bytes) -> bytes:
        if self._known:
            output = self._known.sub(HIDDEN.encode(), output)
        return hide_in_text(output.decode(errors="surrogateescape"), _SHORTEST).encode(errors="surrogateescape")
