import http.client
import signal
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.html.test_report import EXAMPLE
from tests.support.project import FRX


@pytest.fixture
def served(project):
    project.environment["TMPDIR"] = str(project.folder)
    with project.start(*FRX, "view", "--no-open", "--max-mb", "0.1") as process:
        address = process.stdout.readline().strip()
        assert [one.laddr.ip for one in psutil.Process(process.pid).net_connections()] == ["127.0.0.1"]
        yield address
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0
    assert not list(project.folder.iterdir())


def test_a_dropped_file_gives_its_report(served, page):
    drop = """(text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "../<i>.csv"));
      dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""
    page.goto(served)
    for text, words in (("name,age\nAda,36\n", "frx: "), ("x" * 100_001, "over the limit")):
        page.evaluate(drop, text)
        page.locator("#status", has_text=words).wait_for()
    page.set_input_files("input", EXAMPLE)
    assert "uncoalesced_access" in page.locator("#verdict").inner_text()
    assert "frx compare profile.csv after.csv" in page.locator("#next").inner_text()


def test_other_hosts_origins_and_sizes_are_refused(served):
    def status(headers, path="/analyze", body=b"", method="POST"):
        connection = http.client.HTTPConnection(urlsplit(served).netloc, timeout=20)
        connection.request(method, path, body, headers)
        with connection.getresponse() as reply:
            return reply.status

    assert status({"Origin": served.rstrip("/")}, body=EXAMPLE.read_bytes()) == 200
    assert status({"Origin": "http://other.example"}) == status({"Origin": "null"}) == 403
    assert status({"Host": "other.example"}, "/", method="GET") == status({"Sec-Fetch-Site": "cross-site"}) == 403
    assert status({"Content-Length": "100001"}) == 413
    assert status({}, "/report/guess", method="GET") == 404
    assert status({}, body=b"__global__ void k(float *x) { x[0] = 1; }") == 422


def test_an_input_is_opened_in_the_browser(project):
    project.write("browser", "#!/bin/sh\necho $1 > opened\n").chmod(0o755)
    project.environment |= {"BROWSER": str(project.folder / "browser"), "TMPDIR": str(project.folder)}
    result = project.frx("view", EXAMPLE)
    assert (project.folder / "opened").read_text() == result.out
    assert "uncoalesced_access" in Path(urlsplit(result.out.strip()).path).read_text()
