"""An OpenAI-compatible chat endpoint. There is no default one, and its key appears in nothing that frx writes."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from frx.errors import FrxError

URL = "FRX_LLM_URL"
MODEL = "FRX_LLM_MODEL"
KEY = "FRX_LLM_API_KEY"
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_NEWER_LIMIT = "max_completion_tokens"
_HIDDEN = "[key]"
_SHORTEST_KEY = 8  # a local server's "none" or "x" is no secret, and would be found in every other word
_MOST_BYTES = 1 << 22  # of one reply, or of one event of a stream
_MOST_TEXT = 1 << 20
_MOST_ERROR_BYTES = 1 << 16
_CUTS = {"length": "the limit of tokens (--llm-max-tokens)", "content_filter": "the server's content filter"}
_ADVICE = {
    401: f"Check ${KEY}.",
    403: f"Check ${KEY}.",
    404: f"Check the model's name, and that ${URL} ends as in /v1.",
}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the key, and the brief, to a place that the user never named."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


@dataclass
class Endpoint:
    url: str
    model: str
    key: str = field(default="", repr=False)
    timeout_s: float = 120
    max_tokens: int | None = None
    cut_short_by: str | None = None  # of the last answer

    @staticmethod
    def configured(environment: Mapping[str, str], url: str | None, model: str | None, **options: Any) -> Endpoint:
        """Return the endpoint that the arguments name, with the key and all that they lack from the environment."""
        url = (url or environment.get(URL, "")).strip()
        model = model or environment.get(MODEL)
        if not url or not model:
            raise FrxError(
                f"--ask needs an OpenAI-compatible endpoint, and there is no default. Set ${URL} (as in "
                f"http://localhost:8080/v1), ${MODEL} and, if it needs one, ${KEY}"
            )
        key = environment.get(KEY, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise FrxError(f"${KEY} holds a space or a character that cannot be sent")
        return Endpoint(_completions_url(url), model, key, **options)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_local(self) -> bool:
        return bool(_LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""))

    def hidden(self, text: str) -> str:
        return text.replace(self.key, _HIDDEN) if len(self.key) >= _SHORTEST_KEY else text

    def answer(self, prompt: str) -> Iterator[str]:
        """Yield the answer's pieces as they come. An end that may be the start of the key waits for the next piece."""
        held = ""
        length = 0
        try:
            for piece in self._pieces(prompt):
                held = self.hidden(held + piece)
                length += len(piece.strip())
                cut = self._possible_start_of_key(held)
                yield held[:cut]
                held = held[cut:]
                if length > _MOST_TEXT:
                    raise FrxError("goes on without end")
            if not length:
                cause = f": it met {self.cut_short_by}" if self.cut_short_by else ""
                raise FrxError(f"gave an empty answer{cause}")
        except (FrxError, OSError, http.client.HTTPException) as error:
            raise FrxError(self.hidden(f"the model at {self.host} {self._problem(error)}")) from None
        yield held

    def _possible_start_of_key(self, text: str) -> int:
        """Return where the longest end of the text that the key begins with starts."""
        for at in range(max(len(text) - len(self.key), 0), len(text)):
            if self.key.startswith(text[at:]):
                return at
        return len(text)

    def _open(self, prompt: str, limit_name: str = "max_tokens") -> Any:
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}], "stream": True}
        if self.max_tokens:
            body[limit_name] = self.max_tokens
        headers = {"Content-Type": "application/json", "User-Agent": "frx"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if self.is_local else None))
        request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
        try:
            return opener.open(request, timeout=self.timeout_s)
        except urllib.error.HTTPError as error:
            # OpenAI's reasoning models take only the newer name. Other servers may pass over it in silence.
            if error.code != 400 or limit_name not in body or limit_name == _NEWER_LIMIT:
                raise
            with error:
                complaint = error.read(_MOST_ERROR_BYTES)
            if _NEWER_LIMIT.encode() not in complaint:
                unread = io.BytesIO(complaint)
                raise urllib.error.HTTPError(error.url, 400, error.reason, error.headers, unread) from None
        return self._open(prompt, _NEWER_LIMIT)

    def _pieces(self, prompt: str) -> Iterator[str]:
        with self._open(prompt) as reply:
            if reply.headers.get_content_type() != "text/event-stream":  # some servers do not stream
                text, _ = self._choice(reply.read(_MOST_BYTES), "message")
                yield text
                return
            has_ended = False
            while line := reply.readline(_MOST_BYTES):
                name, _, data = (part.strip() for part in line.partition(b":"))
                if data == b"[DONE]":
                    return
                if name in (b"data", b"error") and data:
                    text, is_last = self._choice(data, "delta")
                    has_ended |= is_last
                    yield text
            if not has_ended:
                raise FrxError("broke off its answer")

    def _choice(self, data: bytes, part: str) -> tuple[str, bool]:
        """Return the text of a completion's first choice, and whether the answer ends with it."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reply = json.loads(data)
            if reply.get("error"):
                raise FrxError(f"failed: {self._server_message(data)}")
            choice: Any = reply["choices"][0] if reply["choices"] else {}
            finish_reason = choice.get("finish_reason")
            self.cut_short_by = _CUTS.get(finish_reason, self.cut_short_by)
            message = choice.get(part) or {}
            text = message.get("content") or ""
            if isinstance(text, str):
                return text, bool(finish_reason)
        shown = self._server_message(data) or "nothing"
        raise FrxError(f"sent a malformed reply, which is no chat completion: {shown}")

    def _server_message(self, data: bytes) -> str:
        """Return the error message in a reply, or else its start, on one line and without the key."""
        text = data.decode(errors="replace")
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            error = json.loads(text)["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        return " ".join(self.hidden(text).split())[:200]

    def _problem(self, error: Exception) -> str:
        """Say what went wrong, in words that follow "the model at HOST"."""
        if isinstance(error, urllib.error.HTTPError):
            return self._http_problem(error)
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(cause, TimeoutError):
            return f"timed out, after {self.timeout_s:g} s of silence (--llm-timeout)"
        if isinstance(error, urllib.error.URLError):
            return f"cannot be reached: {getattr(cause, 'strerror', None) or cause}"
        if isinstance(error, FrxError):
            return str(error)
        return f"broke off its answer ({type(error).__name__})"

    def _http_problem(self, error: urllib.error.HTTPError) -> str:
        problem = f"answered with status {error.code}"
        with error, contextlib.suppress(OSError, http.client.HTTPException):
            if message := self._server_message(error.read(_MOST_ERROR_BYTES)).rstrip("."):
                problem += f": {message}"
        return f"{problem}. {_advice(error)}".strip()


def _completions_url(url: str) -> str:
    """Return the URL of chat completions, given that one or the API's root."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_plain = re.fullmatch(r"[!-~]+", url) and "@" not in parts.netloc and parts.port != 0
        if is_plain and parts.scheme in ("http", "https") and parts.hostname:
            path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
            return parts._replace(path=path).geturl()
    raise FrxError(f"the endpoint must be an http or https URL without a password; the key goes in ${KEY}")


def _advice(error: urllib.error.HTTPError) -> str:
    if error.code == 429:
        wait = error.headers.get("Retry-After", "")
        when = f"in {wait} s" if wait.isdecimal() else "later"
        return f"That is its rate limit or quota; try again {when}."
    if error.code < 400:
        return "frx follows no redirect; give the final URL."
    return _ADVICE.get(error.code, "")
