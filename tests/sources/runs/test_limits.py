"""Each limit on reading timelines comes from the rulebook: another value gives another report."""

import json

import pytest

from tests.support.traces import Player, looped, training


def steps_of(milliseconds, profiled=(), tail_s=0):
    """Return the recorder's log of steps that take these times."""
    step = {"event_type": "step", "frx": 1, "kind": "marked", "count": 1}
    events = [step | {"duration_ns": time * 10**6, "profiled": at in profiled} for at, time in enumerate(milliseconds)]
    events.append({"event_type": "outside", "when": "after", "duration_ns": tail_s * 10**9})
    return "\n".join(map(json.dumps, events))


def with_pauses(pauses):
    return steps_of([pauses.get(at, 10 + at % 2) for at in range(40)])


def with_a_stub():
    player = training()
    with player.step():
        player.work("cleanup", 500)
    return player.text()


def with_broken_kernels():
    player = training()
    for event in [event for event in player.events if event["cat"] == "kernel"][::20]:
        event["dur"] = -1
    return player.text()


def with_steps_without_kernels():
    return looped(lambda player, at: player.kernel(10) if at % 3 else player.work("python", 20)).text()


def with_two_optimizers():
    player = Player()
    for _ in range(5):
        player.work("forward", 4000)
        player.work("Optimizer.step#SGD.step", 100)
        player.kernel(10)
        player.work("Optimizer.step#Adam.step", 100)
    return player.text()


def with_overlapping_marks():
    player = training()
    for event in player.events:
        if event["name"].startswith("ProfilerStep"):
            event["dur"] += 0.5
    return player.text()


def with_a_gpu_clock_that_lags():
    def body(player, _):
        for _ in range(20):
            player.kernel(30)
            player.add("cuda_runtime", "cudaStreamSynchronize", player.now, player.gpu_free - 1 - player.now)
            player.now = player.gpu_free

    return looped(body).text()


CASES = {
    "broken_records=0.1": with_broken_kernels(),
    "clock_skew=0": with_a_gpu_clock_that_lags(),
    "error_batches=3": with_pauses({}),
    "fewest_periodic_pauses=5": with_pauses({9: 100, 19: 100, 29: 100, 39: 100}),
    "fewest_steps=5": steps_of([10, 10, 10, 14, 14, 10, 10, 10], profiled=(3, 4)),
    "fixed_warm_up=3": steps_of([10] * 8),
    "large_pause=0.1": with_pauses({9: 100, 12: 30, 19: 100, 29: 100, 39: 100}),
    "least_idle_cause=0.9": training(load=30_000).text(),
    "long_tail=60": steps_of([10] * 8, tail_s=30),
    "majority=0.2": with_steps_without_kernels(),
    "many_pauses=2": with_pauses({9: 100, 12: 100, 30: 100}),
    "most_warm_up=3": steps_of([50] * 4 + [10] * 8),
    "step_gap_quantile=0": with_two_optimizers(),
    "stub_step=0.01": with_a_stub(),
    "timestamp_rounding=0": with_overlapping_marks(),
    "update_gap=0": with_two_optimizers(),
}


@pytest.mark.parametrize("setting", CASES)
def test_a_limit_can_be_set(run, write, setting):
    path = write(CASES[setting], "input.json")

    def judged(*options):
        report = run("analyze", path, "--json", "--scope", "steady_state", *options).json
        return [report[key] for key in ("steps", "timelines", "findings", "notes")]

    assert judged("--set", setting) != judged()
