import gzip
import io
import json
import random
import re
import sqlite3
import zipfile

import pytest

import frx
from frx.sources import stream
from tests.support.traces import Player, training

SLOW = training(load=30_000)


def totals(report):
    return [
        (one.kernel_count, round(one.kernel_time_s, 7), round(one.busy_s, 7), round(one.span_s, 7))
        for one in report.timelines
    ]


def notes(report):
    return {note.id: note.message for note in report.notes}


@pytest.fixture(params=[1 << 20, 700], autouse=True)
def _chunk_size(request, monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK", request.param)


@pytest.fixture
def wanted(write):
    return totals(frx.analyze(write(SLOW.text(), "reference.json")))


def of_2021(text):
    for new, old in {
        "kernel": "Kernel",
        "gpu_memcpy": "Memcpy",
        "cuda_runtime": "Runtime",
        "cpu_op": "Operator",
        "user_annotation": "Operator",
    }.items():
        text = text.replace(f'"cat": "{new}"', f'"cat": "{old}"')
    return text.replace('"tid": 7', '"tid": "stream 7"').replace('"pid": 42', '"pid": "42"')


FORMS = {
    "indented": SLOW.text(indent=2),
    "gzip": gzip.compress(SLOW.text().encode()),
    "bom": SLOW.text().encode("utf-8-sig"),
    "utf-16": SLOW.text().encode("utf-16"),
    "bare array": json.dumps(SLOW.events),
    "open array": json.dumps(SLOW.events)[:-1] + ",\n",
    "old categories": of_2021(SLOW.text()),
    "rocm": SLOW.text().replace('"cudaL', '"hipL').replace('"cudaM', '"hipM').replace('"stream": 7', '"stream": "0x0"'),
    "properties last": json.dumps({"traceEvents": SLOW.events, "deviceProperties": [{"id": 0}, {"id": 1}]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_pitfall_36_every_form_reads_the_same(write, wanted, form):
    report = frx.analyze(write(FORMS[form], "no-extension"))
    assert (totals(report), report.primary, notes(report)) == (wanted, "input_bound", {})


@pytest.mark.parametrize("name", [b'a"b', rb"torch\cuda\x.py", b"\xff", b"\x01", b'say "x", "y"'])
def test_pitfall_10_invalid_json_is_repaired_and_counted(write, wanted, name):
    report = frx.analyze(write(SLOW.text(indent=1).encode().replace(b"forward", name), "t.json"))
    assert totals(report) == wanted
    assert "6 event(s) were repaired" in notes(report)["mended_json"]


def test_a_cut_trace_is_read_up_to_the_cut(run, write):
    text = SLOW.text()
    report = frx.analyze(write(text[: text.rindex('"kernel"')], "t.json"))
    assert (report.timelines[0].kernel_count, report.primary, report.confidence) == (59, "input_bound", "medium")
    assert "1 event(s)" in notes(report)["truncated_input"]
    run("analyze", write(text[:300], "t.json")).refused("truncated")
    run("analyze", write('{"traceEvents": []}', "t.json")).refused("no events")


def test_pitfall_11_missing_and_impossible_parts(write):
    def read(*events):
        return frx.analyze(
            write(
                json.dumps(
                    {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7} | e for e in events]}
                )
            )
        )

    alone = read({"ts": 5, "dur": 10})
    assert (alone.timelines[0].rank, alone.steps, "no_steps" in notes(alone)) == (None, None, True)
    overrun = read({"ts": 0, "dur": 1_000_000}, {"ts": 10, "dur": 5})
    assert "overlapping_kernels" in notes(overrun)
    assert overrun.timelines[0].busy_s <= overrun.timelines[0].span_s
    player = Player()
    for at in range(32):
        with player.step():
            player.work("python", 1000) if at else player.kernel(31_000)
    sparse = frx.analyze(write(player.text()))
    assert (sparse.primary, "only 1 of 32 steps" in notes(sparse)["gpu_not_recorded"]) == (None, True)


def test_pitfalls_12_38_no_gpu_records_is_not_an_idle_gpu(run, write):
    def without(*categories):
        return write(json.dumps({"traceEvents": [event for event in SLOW.events if event["cat"] not in categories]}))

    report = frx.analyze(without("kernel", "gpu_memcpy"))
    assert (report.primary, report.findings, report.timelines, report.run.tax) == (None, (), (), None)
    assert "GPU activity was not recorded" in notes(report)["gpu_not_recorded"]
    on_cpu = without("kernel", "gpu_memcpy", "cuda_runtime")
    assert [finding.rule for finding in frx.analyze(on_cpu).findings] == ["input_bound"]
    assert "TAX" not in run("analyze", on_cpu).out


def test_pitfall_37_every_trace_of_a_folder_is_read_beside_other_json(write):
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
def test_pitfall_40_every_command_reads_a_zip(run, write, name):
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
def test_pitfalls_39_41_a_bad_zip_is_refused_and_leaves_nothing(run, write, tmp_path, data, words):
    run("analyze", write(data, "in/run.zip")).refused(words)
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "run.zip"]


def test_pitfalls_55_56_fournex_events_go_by_time_and_before_the_summary(write):
    lines, now = [], 0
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
def test_pitfall_16_gpu_logs_can_accuse_but_never_clear(write, name):
    report = frx.analyze(write(LOGS[name][0]))
    assert ([finding.rule for finding in report.findings], report.run.tax) == (LOGS[name][1], None)


@pytest.fixture
def export(tmp_path):
    """The tables that frx reads, with one NVTX range around two launches, and no table for copies."""
    with sqlite3.connect(path := tmp_path / "report.sqlite") as database:
        thread = 9 << 24 | 9
        database.executescript(f"""
            CREATE TABLE StringIds(id, value);
            INSERT INTO StringIds VALUES (1, 'scale(float *)'), (2, 'cudaLaunchKernel_v7000');
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(
                start, end, deviceId, streamId, globalPid, correlationId, demangledName);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
                VALUES (5000, 9000, 0, 7, {9 << 24}, 1, 1), (9100, 20000, 0, 7, {9 << 24}, 2, 1);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId);
            INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1000, 2000, {thread}, 1, 2), (3000, 4000, {thread}, 2, 2);
            CREATE TABLE NVTX_EVENTS(start, end, globalTid, text);
            INSERT INTO NVTX_EVENTS VALUES (0, 4500, {thread}, 'solve'), (10, NULL, {thread}, 'a mark');
        """)
    database.close()
    return path


def test_an_nsys_export_is_read_and_converted(run, write, export, tmp_path):
    report = frx.analyze(write(gzip.compress(export.read_bytes()), "packed"))
    assert (totals(report), report.kernels[0].annotation) == ([(2, 14.9e-6, 14.9e-6, 15e-6)], "solve")
    assert run("convert", export).out.strip() == str(tmp_path / "report.json.gz")
    events = json.loads(gzip.decompress((tmp_path / "report.json.gz").read_bytes()))["traceEvents"]
    assert [(e["name"], e["ts"], e["dur"]) for e in events if e.get("cat") == "gpu_user_annotation"] == [
        ("solve", 5, 15)
    ]
    assert sorted(event["ph"] for event in events if "id" in event) == ["f"] * 3 + ["s"] * 3
    assert totals(frx.analyze(tmp_path / "report.json.gz")) == totals(report)
    run("analyze", write(export.read_bytes()[:5000], "cut.sqlite")).refused("damaged or truncated")


def test_a_report_needs_nsys(run, write, monkeypatch):
    monkeypatch.setenv("FRX_NSYS", "")
    run("analyze", write(b"NVIDIA Tegra Profiler Report 1\n\0", "r.nsys-rep")).refused("nsys export --type sqlite")


@pytest.mark.parametrize("seed", range(40))
def test_a_mutated_trace_never_gives_a_traceback(run, write, seed):
    rng = random.Random(seed)
    pieces = re.split(r'([",:{}\[\] ])', training(load=900, steps=3, kernels=3).text())
    for _ in range(rng.randint(1, 30)):
        pieces[rng.randrange(len(pieces))] = rng.choice(
            ["", "0", "-1", "1e300", "9" * 25, "null", '"', "]", "\\ud800", rng.choice(pieces)]
        )
    result = run("analyze", write("".join(pieces)), *rng.choice([[], ["--json"]]))
    assert result.status == 0 or result.err.startswith("frx: ")


def test_records_lost_at_a_cut_are_no_idle_time(run, write, tmp_path):
    events = json.loads(training().text())["traceEvents"]
    text = json.dumps({"traceEvents": sorted(events, key=lambda event: event.get("cat") == "kernel")})
    first = text.index('"kernel"')
    cut = write(text[: first + (len(text) - first) * 2 // 5], "cut.json")
    assert frx.analyze(cut).primary == "gpu_bound"
    run("convert", cut, "-o", tmp_path / "mended.json")
    mended = frx.analyze(tmp_path / "mended.json")
    assert (mended.primary, "truncated_input" in notes(mended)) == ("gpu_bound", True)


@pytest.mark.parametrize(("duration", "every"), [(0, 1), (-5, 2)])
def test_impossible_durations_are_no_idle_time(write, duration, every):
    trace = json.loads(training().text())
    for event in [event for event in trace["traceEvents"] if event.get("cat") == "kernel"][::every]:
        event["dur"] = duration
    report = frx.analyze(write(json.dumps(trace)))
    assert (report.findings, "gpu_not_recorded" in notes(report)) == ((), True)


def test_a_copy_of_a_trace_counts_once_and_convert_keeps_it(run, write):
    plain, packed = write(SLOW.text(), "run/t.json"), write(gzip.compress(SLOW.text().encode()), "run/t.json.gz")
    report = frx.analyze(plain.parent)
    assert (len(report.timelines), "duplicate_trace" in notes(report)) == (1, True)
    run("convert", plain).refused(f"{packed} exists")


def test_memory_columns_in_an_unknown_order_are_not_read(write):
    rows = "".join(f"2026/04/25 16:06:0{at}.0, 90 %, 81559 MiB, 71559 MiB, 10000 MiB\n" for at in range(9))
    assert frx.analyze(write(rows)).findings == ()


def test_a_step_lasts_until_the_gpu_is_done_with_it(write):
    steps = frx.analyze(write(training(kernels=10, kernel_time=1000, sync=False).text())).steps
    assert (steps.mean_s, steps.spread < 0.02) == (pytest.approx(0.01, rel=0.02), True)


@pytest.mark.parametrize(
    "text",
    [
        "NAME,  UTILIZATION.GPU [%]\n" + "A100,  20 %\n" * 20,
        '"name"," utilization.gpu [%]"\n' + '"A100, left"," 20 %"\n' * 20,
        "# Exported on Monday\nname, utilization.gpu [%]\n" + "A100, 20 %\n" * 20,
    ],
    ids=["spaced", "quoted", "titled"],
)
def test_a_resaved_gpu_log(write, text):
    metrics = frx.analyze(write(text, "gpu.csv")).run.metrics
    assert {one.fact: one.value for one in metrics}["health.util"] == pytest.approx(0.2)


def test_a_short_step_in_a_loaders_burst_is_a_step_of_its_own(write):
    player = Player()
    for step in range(20):
        player.load(50_000 if step % 2 else 200)
        player.kernel(1000)
        with player.inside("Optimizer.step#SGD.step"):
            player.kernel(100)
    assert frx.analyze(write(player.text(), "bursts.json")).steps.count == 20
