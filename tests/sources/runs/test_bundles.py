import io
import json
import zipfile

import pytest

import frx
from frx.sources.runs.formats.manifest import read_host_metrics
from tests.sources.runs.reports import notes
from tests.support.traces import training

pytestmark = pytest.mark.usefixtures("any_chunk_size")
SLOW = training(load=30_000)


def test_every_trace_of_a_folder_is_read_beside_other_json(write):
    write('{"lr": 0.1}', "run/a_config.json")
    write(training(steps=2).text(), "run/profiler/one.json")
    report = frx.analyze(write(training(steps=2).text(), "run/profiler/two.json").parents[1])
    assert (len(report.timelines), report.steps.count, report.primary) == (2, 2, "gpu_bound")


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize("name", ["run/profiler/t.json", "run\\profiler\\t.json"])
def test_every_command_reads_a_zip(run, write, name):
    path = write(zipped({name: SLOW.text(), "run": "a file named as the folder"}), "run.zip")
    for words in (["analyze"], ["profile"], ["explain", "--prompt-only"]):
        assert "input_bound" in run(*words, path).out


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (zipped({"../t.json": "{}"}), "points outside"),
        (zipped({"/etc/t.json": "{}"}), "points outside"),
        (zipped({"t.json": SLOW.text()})[:-30], "truncated"),
        (zipped({"derived/summary.json": '{"run": {"per_step": 3}}'}), "no summary of a run"),
        (zipped({"xl/workbook.xml": "<a/>"}), "spreadsheet"),
        (zipped({"t.json": " " * (70 << 20)}), "expands to"),
    ],
    ids=range(6),
)
def test_a_bad_zip_is_refused_and_leaves_nothing(run, write, tmp_path, data, words):
    run("analyze", write(data, "in/run.zip")).refused(words)
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "run.zip"]


def test_fournex_events_go_by_time_and_before_the_summary(write):
    lines = []
    now = 0
    for at in range(30):
        for kind, duration, payload in (
            ("dataloader_span", 45, {"stage": "next"}),
            ("step_start", 0, {}),
            ("phase_span", 5, {"phase_name": "forward"}),
            ("step_end", 0, {}),
        ):
            now += duration * 10**6
            lines.append(
                json.dumps(
                    {
                        "event_type": kind,
                        "timestamp_ns": now,
                        "duration_ns": duration * 10**6,
                        "step_id": at % 10,
                        "payload": payload,
                    }
                )
            )
    summary = write(
        json.dumps({"per_step": [{"step_wall_time_ns": 10**7, "dataloader_wait_time_ns": 10**7}]}),
        "run/derived/summary.json",
    )
    assert frx.analyze(summary.parents[1]).steps.shares["input"] == 0.5
    steps = frx.analyze(write("\n".join(lines), "run/raw/trace.jsonl").parents[1]).steps
    assert (steps.count, steps.shares["input"], steps.per_second) == (30, pytest.approx(0.9), pytest.approx(20))


def recorded(*events):
    steps = [{"event_type": "step", "kind": "marked", "count": 1, "duration_ns": 10**7}] * 4
    return "\n".join(json.dumps({"frx": 1} | event) for event in [*steps, *events])


def test_a_recorded_event_that_is_no_valid_text_is_skipped(write):
    report = frx.analyze(write(recorded({"event_type": "step", "kind": "\ud800", "count": 1, "duration_ns": 1})))
    assert report.steps.count == 4
    assert "1 event(s) of the wrong shape" in notes(report)["damaged_rows"]


@pytest.mark.parametrize("row", [f"t,1,2,{10**400},5,10", "t,-inf,2,7,5,10", "t,nan,2,7,5,10"], ids=range(3))
def test_an_impossible_sample_of_the_host_is_passed_over(row):
    assert read_host_metrics([row, "t,1,2,7,5,10"]) == {
        "machine.cpu": 0.5,
        "machine.job_memory": 7 << 20,
        "machine.memory": 0.5,
    }
