"""A fault in frx itself gives one line, and its traceback only on request."""

import http.client
import subprocess
import sys
import threading

import pytest

from frx import serve
from tests.support.ncu_files import wide

BROKEN = "import sys, frx.cli, frx.api; frx.api.doctor = lambda: 1 / 0; sys.exit(frx.cli.main())"


@pytest.mark.parametrize("flags", [[], ["--debug"]])
def test_on_the_command_line(flags):
    result = subprocess.run([sys.executable, "-c", BROKEN, *flags, "doctor"], capture_output=True, text=True)
    *before, last = result.stderr.splitlines()
    assert result.returncode == 1
    assert last.startswith("frx: unexpected ZeroDivisionError")
    assert "--debug" in last
    assert ("Traceback" in str(before)) if flags else not before


def test_on_the_drop_page(monkeypatch):
    monkeypatch.setattr("frx.report.build.build_report", lambda *arguments: 1 / 0)
    with serve.DropServer(0, 1 << 20, None, {}) as server:
        threading.Thread(target=server.handle_request).start()
        connection = http.client.HTTPConnection(server.hosts[0], timeout=60)
        connection.request("POST", "/analyze", wide().encode())
        with connection.getresponse() as reply:
            assert reply.status == 500
            assert reply.read().decode().startswith("frx: unexpected ZeroDivisionError")
