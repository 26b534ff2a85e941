import gzip

import pytest

import frx
from frx.sources.runs.formats.json_events import MAX_EVENT
from tests.sources.runs.reports import notes, totals
from tests.support.traces import training

TRACE = training(load=30_000).text()
TOO_LONG = MAX_EVENT + (2 << 20)


@pytest.fixture
def wanted(write):
    return totals(frx.analyze(write(TRACE, "reference.json")))


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
def test_an_event_of_128_mib_is_skipped_and_the_limit_is_named(write, wanted, pack):
    path = write(pack(TRACE.encode().replace(b"forward", b"x" * (128 << 20), 1)), "t.json")
    report = frx.analyze(path)
    path.unlink()
    assert totals(report) == wanted
    assert notes(report) == {"damaged_rows": "t.json has 1 event(s) over the limit of 8 MiB, which were skipped."}


def test_a_last_event_that_is_too_long_is_no_truncation(write, wanted):
    report = frx.analyze(write(TRACE.replace("ProfilerStep#6", "x" * TOO_LONG)))
    assert (totals(report), list(notes(report))) == (wanted, ["damaged_rows"])


@pytest.mark.parametrize("ending", ['"}]}', ""], ids=["closed", "cut"])
def test_a_trace_of_nothing_but_a_long_string_is_refused(run, write, ending):
    run("analyze", write('{"traceEvents": [{"name": "' + "x" * TOO_LONG + ending)).refused("limit of 8 MiB")


@pytest.mark.parametrize("key", ["traceEvents", "host_name"], ids=["before", "after"])
def test_a_long_string_beside_the_events_changes_nothing(write, key):
    path = write(TRACE.replace(f'"{key}"', f'"notes": "{"x" * (70 << 20)}", "{key}"'), "t.json")
    report = frx.analyze(path).to_dict()
    assert report == frx.analyze(write(TRACE, "t.json")).to_dict()


def test_a_name_of_a_megabyte_is_cut(write):
    report = frx.analyze(write(TRACE.replace("gemm(float *)", "x" * (1 << 20), 1)))
    assert [len(kernel.name) for kernel in report.kernels] == [len("gemm(float *)"), 32 << 10]
