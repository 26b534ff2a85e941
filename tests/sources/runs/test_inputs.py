import gzip
import json
import random
import re

import pytest

import frx
from tests.sources.runs.reports import notes, totals
from tests.support.traces import Player, training

pytestmark = pytest.mark.usefixtures("any_chunk_size")
SLOW = training(load=30_000)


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
def test_every_form_reads_the_same(write, wanted, form):
    report = frx.analyze(write(FORMS[form], "no-extension"))
    assert (totals(report), report.primary, notes(report)) == (wanted, "input_bound", {})


@pytest.mark.parametrize("name", [b'a"b', rb"torch\cuda\x.py", b"\xff", b"\x01", b'say "x", "y"'])
def test_invalid_json_is_repaired_and_counted(write, wanted, name):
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


def test_missing_and_impossible_parts_are_noted(write):
    def read(*events):
        kernel = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7}
        return frx.analyze(write(json.dumps({"traceEvents": [kernel | event for event in events]})))

    alone = read({"ts": 5, "dur": 10})
    assert (alone.timelines[0].rank, alone.steps, "no_steps" in notes(alone)) == (None, None, True)
    overrun = read({"ts": 0, "dur": 1_000_000}, {"ts": 10, "dur": 5})
    assert "overlapping_kernels" in notes(overrun)
    assert overrun.timelines[0].busy_s <= overrun.timelines[0].span_s
    player = Player()
    for at in range(32):
        with player.step():
            if at:
                player.work("python", 1000)
            else:
                player.kernel(31_000)
    sparse = frx.analyze(write(player.text()))
    assert (sparse.primary, "only 1 of 32 steps" in notes(sparse)["gpu_not_recorded"]) == (None, True)


def test_no_gpu_records_is_not_an_idle_gpu(run, write):
    def without(*categories):
        return write(json.dumps({"traceEvents": [event for event in SLOW.events if event["cat"] not in categories]}))

    report = frx.analyze(without("kernel", "gpu_memcpy"))
    assert (report.primary, report.findings, report.timelines, report.run.tax) == (None, (), (), None)
    assert "GPU activity was not recorded" in notes(report)["gpu_not_recorded"]
    on_cpu = without("kernel", "gpu_memcpy", "cuda_runtime")
    assert [finding.rule for finding in frx.analyze(on_cpu).findings] == ["input_bound"]
    assert "TAX" not in run("analyze", on_cpu).out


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
    plain = write(SLOW.text(), "run/t.json")
    packed = write(gzip.compress(SLOW.text().encode()), "run/t.json.gz")
    report = frx.analyze(plain.parent)
    assert (len(report.timelines), "duplicate_trace" in notes(report)) == (1, True)
    run("convert", plain).refused(f"{packed} exists")


def test_a_step_lasts_until_the_gpu_is_done_with_it(write):
    steps = frx.analyze(write(training(kernels=10, kernel_time=1000, sync=False).text())).steps
    assert (steps.mean_s, steps.spread < 0.02) == (pytest.approx(0.01, rel=0.02), True)


def test_a_short_step_in_a_loaders_burst_is_a_step_of_its_own(write):
    player = Player()
    for step in range(20):
        player.load(50_000 if step % 2 else 200)
        player.kernel(1000)
        with player.inside("Optimizer.step#SGD.step"):
            player.kernel(100)
    assert frx.analyze(write(player.text(), "bursts.json")).steps.count == 20


@pytest.mark.parametrize(
    ("junk", "lost"),
    [
        ("1, " * 50_000 + "{}", 50_000),
        ('{"a": x}' + " " * 500_000 + "x}", 1),
        ("{" + '"a":"' * 100_000 + "x}", 1),
        ("}" * 500_000, 1),
    ],
    ids=["no objects", "blanks after a brace", "strings without an end", "braces"],
)
def test_long_junk_among_the_events_costs_no_event(write, wanted, junk, lost):
    report = frx.analyze(write(SLOW.text().replace('"traceEvents": [', f'"traceEvents": [{junk}, ')))
    assert totals(report) == wanted
    assert f"has {lost} unreadable event(s)" in notes(report)["damaged_rows"]


def test_a_boolean_is_no_number(write):
    text = SLOW.text().replace('"computeMajor": 8', '"computeMajor": true').replace("NVIDIA A100-SXM4-40GB", "A GPU")
    assert frx.analyze(write(text)).primary == "input_bound"
