"""`pytest --no-skips` fails every test that skips, unless it needs a GPU, or the corpus where that is absent."""

import pytest

NO_CORPUS = "the public corpus is not beside the checkout"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail on a skip, other than for a GPU or the corpus")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if not item.get_closest_marker("gpu"):
        _fail_if_skipped(report, item.config)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    _fail_if_skipped(report, collector.config)
    return report


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and NO_CORPUS not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"--no-skips does not allow this: {report.longrepr}"
