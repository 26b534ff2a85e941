"""A page on loopback where a file can be dropped."""

from __future__ import annotations

import logging
import re
import secrets
import tempfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from frx import api
from frx.api.options import AnalysisOptions
from frx.errors import FrxError, unexpected
from frx.render.html import drop_page

log = logging.getLogger(__name__)
_KEPT_REPORTS = 16
_CHUNK = 1 << 20


class DropServer(ThreadingHTTPServer):
    def __init__(self, port: int, most_bytes: int, kernel: str | None, options: AnalysisOptions) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", error)
            raise FrxError(f"cannot listen on port {port}: {reason}; choose one with --port") from None
        self._kernel = kernel
        self._options = options
        self._one_at_a_time = threading.Lock()  # which bounds memory
        self.most_bytes = most_bytes
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.pages = {"/": drop_page(most_bytes)}

    def add_report(self, path: Path) -> str:
        """Judge an upload, and return its page's address, which other users of the machine cannot guess."""
        address = f"/report/{secrets.token_urlsafe(16)}"
        with self._one_at_a_time:
            self.pages[address] = api.view_upload(path, kernel=self._kernel, **self._options)
            for old in list(self.pages)[1:-_KEPT_REPORTS]:
                del self.pages[old]
        return address

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.info("a request failed", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: DropServer
    timeout = 60

    def do_GET(self) -> None:
        if self._refused():
            return
        if page := self.server.pages.get(urlsplit(self.path).path):
            self._reply(HTTPStatus.OK, page, "text/html")
        else:
            self._reply(HTTPStatus.NOT_FOUND, "frx: no such page")

    def do_POST(self) -> None:
        if self._refused():
            return
        address = urlsplit(self.path)
        size = self.headers.get("Content-Length", "")
        if address.path != "/analyze":
            self._reply(HTTPStatus.NOT_FOUND, "frx: no such page")
        elif not re.fullmatch("[0-9]{1,18}", size):
            self._reply(HTTPStatus.LENGTH_REQUIRED, "frx: the upload must state its length")
        elif int(size) > self.server.most_bytes:
            self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "frx: the file is over the limit (--max-mb)")
        else:
            self._reply(*self._analyze(parse_qs(address.query).get("name", [""])[0], int(size)))

    def _analyze(self, name: str, size: int) -> tuple[HTTPStatus, str]:
        with tempfile.TemporaryDirectory(prefix="frx-") as folder:
            path = Path(folder, re.sub(r"[^\w.+ -]", "_", name)[-60:].strip(". -") or "upload")
            try:
                with path.open("wb") as file:
                    while file.tell() < size:
                        if not file.write(self.rfile.read(min(size - file.tell(), _CHUNK))):
                            raise FrxError("the upload was cut short")
                return HTTPStatus.OK, self.server.add_report(path)
            except (FrxError, OSError) as error:
                return HTTPStatus.UNPROCESSABLE_ENTITY, f"frx: {str(error).replace(str(path), path.name)}"
            except Exception as error:
                log.debug("the error came from here", exc_info=True)
                return HTTPStatus.INTERNAL_SERVER_ERROR, f"frx: {unexpected(error)}"

    def _refused(self) -> bool:
        """Another site's page can send requests here, and by rebinding its name could read the answers."""
        host = self.headers.get("Host")
        is_own_origin = self.headers.get("Origin") in (None, f"http://{host}")
        is_own_site = self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        if host in self.server.hosts and is_own_origin and is_own_site:
            return False
        self._reply(HTTPStatus.FORBIDDEN, f"frx: only the page at http://{self.server.hosts[0]}/ is served")
        return True

    def _reply(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        log.info("%r", format % arguments)
