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

URL, MODEL, KEY = "FRX_LLM_URL", "FRX_LLM_MODEL", "FRX_LLM_API_KEY"
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_NEWER_LIMIT = "max_completion_tokens"
_HIDDEN = "[key]"
_SHORTEST_KEY = 8  # a local server's "none" or "x" is no secret, and would be found in every other word
_MOST_BYTES, _MOST_TEXT = 1 << 22, 1 << 20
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
        url, model = (url or environment.get(URL, "")).strip(), model or environment.get(MODEL)
        if not url or not model:
            raise FrxError(
                f"--ask needs an OpenAI-compatible endpoint, and there is no default. Set ${URL} (as in "
                f"http://localhost:8080/v1), ${MODEL} and, if it needs one, ${KEY}"
            )
        key = environment.get(KEY, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise FrxError(f"${KEY} holds a space or a character that cannot be sent")
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            is_plain = re.fullmatch(r"[!-~]+", url) and "@" not in parts.netloc and parts.port != 0
            if is_plain and parts.scheme in ("http", "https") and parts.hostname:
                path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
                return Endpoint(parts._replace(path=path).geturl(), model, key, **options)
        raise FrxError(f"the endpoint must be an http or https URL without a password; the key goes in ${KEY}")

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_local(self) -> bool:
        return bool(_LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""))

    def hidden(self, text: str) -> str:
        return text.replace(self.key, _HIDDEN) if len(self.key) >= _SHORTEST_KEY else text

    def answer(self, prompt: str) -> Iterator[str]:
        """Its pieces as they come. An end that may be the start of the key waits for the next piece."""
        held, length = "", 0
        try:
            for piece in self._pieces(prompt):
                held, length = self.hidden(held + piece), length + len(piece.strip())
                cut = next(
                    at
                    for at in range(max(len(held) - len(self.key), 0), len(held) + 1)
                    if self.key.startswith(held[at:])
                )
                yield held[:cut]
                held = held[cut:]
                if length > _MOST_TEXT:
                    raise FrxError("goes on without end")
            if not length:
                raise FrxError("gave an empty answer" + f": it met {self.cut_short_by}" * bool(self.cut_short_by))
        except (FrxError, OSError, http.client.HTTPException) as error:
            raise FrxError(self.hidden(f"the model at {self.host} {self._problem(error)}")) from None
        yield held

    def _open(self, prompt: str, limit_name: str = "max_tokens") -> Any:
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}], "stream": True}
        body |= {limit_name: self.max_tokens} if self.max_tokens else {}
        headers = {"Content-Type": "application/json", "User-Agent": "frx"}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if self.is_local else None))
        request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
        try:
            return opener.open(request, timeout=self.timeout_s)
        except urllib.error.HTTPError as error:
            # OpenAI's reasoning models take only the newer name. Other servers may pass over it in silence.
            if error.code != 400 or limit_name not in body or limit_name == _NEWER_LIMIT:
                raise
            with error:
                complaint = error.read(1 << 16)
            if _NEWER_LIMIT.encode() not in complaint:
                raise urllib.error.HTTPError(
                    error.url, 400, error.reason, error.headers, io.BytesIO(complaint)
                ) from None
        return self._open(prompt, _NEWER_LIMIT)

    def _pieces(self, prompt: str) -> Iterator[str]:
        with self._open(prompt) as reply:
            if reply.headers.get_content_type() != "text/event-stream":  # some servers do not stream
                yield self._choice(reply.read(_MOST_BYTES), "message")[0]
                return
            has_ended = False
            while line := reply.readline(_MOST_BYTES):
                name, _, data = (part.strip() for part in line.partition(b":"))
                if data == b"[DONE]":
                    return
                if name in (b"data", b"error") and data:
                    text, ends = self._choice(data, "delta")
                    has_ended |= ends
                    yield text
            if not has_ended:
                raise FrxError("broke off its answer")

    def _choice(self, data: bytes, part: str) -> tuple[str, bool]:
        """The text, and whether it is the last."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reply = json.loads(data)
            if reply.get("error"):
                raise FrxError(f"failed: {self._words(data)}")
            choice = (reply["choices"] or [{}])[0]
            self.cut_short_by = _CUTS.get(choice.get("finish_reason"), self.cut_short_by)
            if isinstance(text := (choice.get(part) or {}).get("content") or "", str):
                return text, bool(choice.get("finish_reason"))
        raise FrxError(f"sent a malformed reply, which is no chat completion: {self._words(data) or 'nothing'}")

    def _words(self, data: bytes) -> str:
        text = data.decode(errors="replace")
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            error = json.loads(text)["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        return " ".join(self.hidden(text).split())[:200]

    def _problem(self, error: Exception) -> str:
        if isinstance(error, urllib.error.HTTPError):
            words, wait = "", error.headers.get("Retry-After", "")
            with error, contextlib.suppress(OSError, http.client.HTTPException):
                words = self._words(error.read(1 << 16)).rstrip(".")
            advice = _ADVICE.get(error.code, "frx follows no redirect; give the final URL." * (error.code < 400))
            if error.code == 429:
                advice = (
                    f"That is its rate limit or quota; try again {f'in {wait} s' if wait.isdecimal() else 'later'}."
                )
            return f"answered with status {error.code}{f': {words}' * bool(words)}. {advice}".strip()
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(cause, TimeoutError):
            return f"timed out, after {self.timeout_s:g} s of silence (--llm-timeout)"
        if isinstance(error, urllib.error.URLError):
            return f"cannot be reached: {getattr(cause, 'strerror', None) or cause}"
        return str(error) if isinstance(error, FrxError) else f"broke off its answer ({type(error).__name__})"
