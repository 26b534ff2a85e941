"""Steps, waits, marked ranges and culprits are facts of their timelines, which rules can read."""

import json

import pytest

import frx
from tests.released import answers
from tests.support.traces import Player, training

RULE = "{{id: mine, title: Mine, why: Ours., detect: {{trace: {detector}}}}}"


def own_finding(write, detector, *inputs):
    report = frx.analyze(*inputs, rules=write(RULE.format(detector=detector), "rules/mine.yaml"))
    return next((finding for finding in report.findings if finding.rule == "mine"), None), report


@pytest.mark.parametrize("condition", ["step.input > 0.02", "mean(step.input) > 0.02"])
@pytest.mark.parametrize("slow_rank", [0, 1, None])
def test_a_rule_on_steps_sees_every_rank(write, condition, slow_rank):
    paths = []
    for rank in range(2):
        player = training(load=30_000 if rank == slow_rank else 100)
        player.rank = rank
        paths.append(write(player.text(), f"rank{rank}.json"))
    finding, report = own_finding(write, f"{{when: {condition}}}", *paths)
    assert (finding and finding.rank) == slow_rank
    assert ("mine" in report.run.ruled_out) == (slow_rank is None)


@pytest.mark.parametrize("folder", ["work in progress", "a.py(3): b", "deep/" * 40])
def test_a_frame_of_a_trace_keeps_its_whole_path(write, folder):
    player = Player()
    for _ in range(6):
        with player.step(), player.inside(f"{folder}/train.py(42): main", "python_function"):
            player.load(30_000)
            player.kernel(1000)
    (place,) = frx.analyze(write(player.text(), "trace.json")).findings[0].locations
    assert (place.file, place.line, place.text) == (f"{folder}/train.py", 42, "main")


@pytest.fixture
def stored(tmp_path):
    answers.unpack(tmp_path)
    return tmp_path


def test_a_recorded_line_keeps_its_whole_path_also_through_a_derived_fact(stored, write):
    events = stored / "runs/bundle/raw/trace.jsonl"
    events.write_text(events.read_text().replace("/train.py", "/work in progress/train.py"))
    write(
        "facts: {my.culprit: {unit: text, scope: timeline, derive: 'first(culprit.sync, culprit.input)'}}",
        "rules/facts.yaml",
    )
    rules = write(RULE.format(detector="{when: host.input > 0, place: my.culprit}"), "rules/mine.yaml").parent
    report = frx.analyze(stored / "runs/bundle", rules=rules)
    files = {finding.rule: finding.locations[0].file for finding in report.findings}
    assert files == {"input_bound": "work in progress/train.py", "mine": "work in progress/train.py"}


def test_a_rule_on_waits_points_at_the_line_that_waited(stored, write):
    detector = "{when: wait.share > 0.3, saving: wait.share, message: 'It waits for {{ wait.phase }}.'}"
    finding, _ = own_finding(write, detector, stored / "runs/bundle")
    longest = json.loads((stored / "run_report.json").read_text())["run"]["waits"][0]
    assert (finding.message, finding.saving) == ("It waits for input.", pytest.approx(longest["share"]))
    assert [(place.file, place.line) for place in finding.locations] == [(longest["file"], longest["line"])]


def test_a_rule_on_ranges_points_at_the_marked_lines(stored, write):
    finding, report = own_finding(write, "{when: range.self_share > 0.3}", stored / "runs/refine/round-2")
    heaviest = report.run.ranges[0]
    assert [(place.file, place.line) for place in finding.locations] == [(heaviest.file, heaviest.line)]


def test_a_traced_kernel_and_its_source_are_one_kernel(write, nvrtc):
    source = write("__global__ void gemm(float *x) { x[32 * threadIdx.x] = 1; }", "gemm.cu")
    report = frx.analyze(source, write(training().text(), "trace.json"), block=256, grid=1024)
    (kernel,) = report.kernels
    assert (kernel.launches, kernel.duration_s, kernel.file) == (60, pytest.approx(0.06), str(source))
    assert kernel.primary == "uncoalesced_access"
    assert all(metric.predicted for metric in kernel.metrics)
    assert any(command.startswith(f"frx compare {source} ") for step in report.next_steps for command in step.commands)


def test_why_names_the_rows_that_an_input_lacks(run, write):
    rules = write(RULE.format(detector="{when: wait.share > 0.3}"), "mine.yaml")
    result = run("rules", "why", "mine", write(training().text(), "trace.json"), "--rules", rules)
    assert "on the run: unknown\n  The input has no wait facts" in result.out


def test_expert_parallel_kernels_are_communication(write):
    player = Player()
    for _ in range(4):
        with player.step():
            player.kernel(1000)
            player.kernel(3000, "void moe::ep::internode::dispatch<false, 8>(int4*)")
            player.item()
    assert frx.analyze(write(player.text(), "trace.json")).primary == "exposed_communication"
