import pytest

import frx
from tests.sources.runs.reports import notes

pytestmark = pytest.mark.usefixtures("any_chunk_size")
HEADER = "index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], clocks_throttle_reasons.active\n"
LOGS = {
    "busy": (HEADER + "0, 100 %, 900 MiB, 8000 MiB, 0x0000000000000004\n" * 9, []),
    "a header on every row": ((HEADER + "0, 20 %, 900 MiB, 8000 MiB, 0x1\n") * 9, ["underutilized_gpu"]),
    "an unused second gpu": (HEADER + "0, 95, 900, 8000, 0x0\n1, 0, 0, 8000, 0x1\n" * 9, []),
    "not supported": (HEADER + "0, [N/A], 7900 MiB, 8000 MiB, [Not Supported]\n" * 9, ["memory_pressure"]),
    "hot": (HEADER + "0, 99 %, 900 MiB, 8000 MiB, 0x20\n" * 9, ["throttling"]),
    "no header": (
        "".join(f"2026/04/25 16:06:0{second}.780, 9 %, 0 %, 900 MiB, 8000 MiB, 27, 11.64 W\n" for second in range(9)),
        ["underutilized_gpu"],
    ),
    "dmon": ("# gpu pwr gtemp mtemp sm mem\n# Idx W C C % %\n" + "  0  70  40  -  12  3\n" * 9, ["underutilized_gpu"]),
}


@pytest.mark.parametrize("name", LOGS)
def test_gpu_logs_can_accuse_but_never_clear(write, name):
    report = frx.analyze(write(LOGS[name][0]))
    assert ([finding.rule for finding in report.findings], report.run.tax) == (LOGS[name][1], None)


def test_memory_columns_in_an_unknown_order_are_not_read(write):
    rows = "".join(f"2026/04/25 16:06:0{at}.0, 90 %, 81559 MiB, 71559 MiB, 10000 MiB\n" for at in range(9))
    assert frx.analyze(write(rows)).findings == ()


@pytest.mark.parametrize(
    "text",
    [
        "NAME,  UTILIZATION.GPU [%]\n" + "A100,  20 %\n" * 20,
        '"name"," utilization.gpu [%]"\n' + '"A100, left"," 20 %"\n' * 20,
        "# Exported on Monday\nname, utilization.gpu [%]\n" + "A100, 20 %\n" * 20,
    ],
    ids=["spaced", "quoted", "titled"],
)
def test_a_resaved_gpu_log_is_read(write, text):
    metrics = frx.analyze(write(text, "gpu.csv")).run.metrics
    assert {one.fact: one.value for one in metrics}["health.util"] == pytest.approx(0.2)


TIMED_HEADER = "timestamp, utilization.gpu [%], memory.used [MiB]\n"


def busy_and_idle(times, header):
    """Return a log of a busy GPU and an idle one, in turn."""
    return header + "".join(f"{time}, {0 if at % 2 else 98} %, 9 MiB\n" for at, time in enumerate(times))


def utilization(report):
    return next(metric.value for metric in report.run.metrics if metric.fact == "health.util")


SPREADSHEET_TIMES = {
    "day first": [f"25/12/2026 10:00:0{second}.12{gpu}" for second in range(9) for gpu in (3, 6)],
    "month first, whole seconds": [f"12/25/2026 10:00:0{second}" for second in range(9) for _ in range(2)],
    "dots": [f"25.12.26 9:00:0{second}" for second in range(9) for _ in range(2)],
    "over noon": ["1/5/2026 11:59:59.999 AM", "1/5/2026 12:00:00.002 PM", *["1/5/2026 12:00:01.000 PM"] * 2],
    "over midnight": ["31/12/2026 23:59:59.999", "01/01/2027 00:00:00.002", *["01/01/2027 00:00:01.000"] * 2],
    "once a day": [f"1{day}/12/2026 10:00:00" for day in range(9) for _ in range(2)],
}


@pytest.mark.parametrize("header", [TIMED_HEADER, ""], ids=["header", "no header"])
@pytest.mark.parametrize("form", SPREADSHEET_TIMES)
def test_gpus_are_told_apart_by_times_as_a_spreadsheet_saves_them(write, form, header):
    report = frx.analyze(write(busy_and_idle(SPREADSHEET_TIMES[form], header)))
    assert utilization(report) == pytest.approx(0.98)
    assert "1 of 2 GPUs" in notes(report)["unused_gpus"]
    assert "gpus_not_told_apart" not in notes(report)


@pytest.mark.parametrize(
    "times",
    [
        [f"25/12/2026 10:0{row // 6}" for row in range(18)],
        [f"12/25/2026 10:00:0{row * 3 // 10}" for row in range(18)],
        ["12/25/2026 10:00:00"] * 18,
    ],
    ids=["no seconds", "uneven rows a second", "one second"],
)
def test_times_that_do_not_tell_gpus_apart_get_a_note(write, times):
    report = frx.analyze(write(busy_and_idle(times, TIMED_HEADER)))
    assert utilization(report) == pytest.approx(0.52, abs=0.01)
    assert "gpus_not_told_apart" in notes(report)
