import shutil

import pytest


@pytest.fixture(scope="module")  # while it lives, its event loop runs, and no other can
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed (Debian's package chromium)")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """It fails the test on any error of a script, breach of the policy, or request that is not the page's own."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    own = context.new_page()
    own.set_default_timeout(20_000)
    own.on("pageerror", faults.append)
    own.on("dialog", faults.append)
    own.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    own.on("request", lambda sent: sent.is_navigation_request() or "/analyze?" in sent.url or faults.append(sent.url))
    yield own
    context.close()
    assert not faults


@pytest.fixture
def report(run, page, tmp_path):
    def call(*words):
        result = run(*words, "--html", tmp_path / "report.html")
        assert result.status == 0, result.err
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return call
