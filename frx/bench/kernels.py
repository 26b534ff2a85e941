"""The runner for kernels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from frx.bench.job import Outcome
from frx.bench.result import Bench, Contender
from frx.rulebook.gpu import Gpu
from frx.table.table import Note

_THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}


def kernel_bench(
    labels: tuple[str, str], outcome: Outcome, at: int, gpu: Gpu, confidence: float, bytes_moved: int | None = None
) -> Bench:
    """The kernel `at` of a job against its baseline."""
    bench = Bench("kernels", Contender(labels[0]), Contender(labels[1]), gpu=gpu.name).noting(
        *(Note(*note) for note in outcome.notes)
    )
    for failed in (0, at):
        if failed in outcome.failures:
            return bench.with_failure(failed, *outcome.failures[failed])
    bench = replace(
        bench,
        checked=True,
        basis="cuda_events",
        cache="cold",
        timer_floor_s=outcome.floor_s,
        bytes_moved=bytes_moved or outcome.bytes_moved,
        peak_bandwidth=gpu.peaks.get("bandwidth"),
        sm_clock=outcome.sm_clock,
    ).with_times(outcome.times[0], outcome.times[at], confidence, gpu.limits)
    baseline, candidate = (_with_bandwidth(one, bench, gpu) for one in (bench.baseline, bench.candidate))
    bench = replace(bench, baseline=baseline, candidate=candidate)
    return bench.noting(*_doubts(bench, outcome, gpu))


def _with_bandwidth(one: Contender, bench: Bench, gpu: Gpu) -> Contender:
    rate = bench.bytes_moved / one.median_s if bench.bytes_moved and one.median_s else None
    share = rate / bench.peak_bandwidth.value if rate and bench.peak_bandwidth else None
    return replace(one, bandwidth=rate, bandwidth_share=share, above_peak=None if share is None else share > 1)


def _doubts(bench: Bench, outcome: Outcome, gpu: Gpu) -> Iterator[Note]:
    for one in (bench.baseline, bench.candidate):
        if one.above_peak:
            yield Note(
                "above_peak",
                f"{one.label} would move its buffers at {one.bandwidth_share:.1f} times the peak of DRAM, which is "
                "impossible. Its data stayed in L2, or it touches only a part: then set bytes_moved in launch.yaml.",
            )
    if bench.is_dwarfed_by(outcome.floor_s, gpu.limits):
        yield Note("near_timer_floor", "Much of these times is the timer's floor. A larger input would show more.")
    if reasons := dict.fromkeys(name for bit, name in _THROTTLES.items() if (outcome.throttle_bits or 0) & bit):
        yield Note("throttled", f"The GPU was throttled ({', '.join(reasons)}), so both times may be too long.")
