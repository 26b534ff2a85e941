"""Turn what a job of kernels measured into a bench, with the doubts about it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from frx.bench.job import BASELINE_INDEX, JobResult
from frx.bench.result import Bench, Contender
from frx.rulebook.gpu import Gpu
from frx.table.table import Note

_THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}


def kernel_bench(
    labels: tuple[str, str], outcome: JobResult, at: int, gpu: Gpu, confidence: float, bytes_moved: int | None = None
) -> Bench:
    """Return the bench of a job's kernel `at` against its baseline."""
    baseline_label, candidate_label = labels
    notes = tuple(Note(*note) for note in outcome.notes)
    bench = Bench("kernels", Contender(baseline_label), Contender(candidate_label), gpu=gpu.name, notes=notes)
    for failed in (BASELINE_INDEX, at):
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
    )
    bench = bench.with_times(outcome.times[BASELINE_INDEX], outcome.times[at], confidence, gpu.limits)
    bench = replace(
        bench, baseline=_with_bandwidth(bench.baseline, bench), candidate=_with_bandwidth(bench.candidate, bench)
    )
    return bench.noting(*_doubts(bench, outcome, gpu))


def _with_bandwidth(side: Contender, bench: Bench) -> Contender:
    if not bench.bytes_moved or not side.median_s:
        return side
    bandwidth = bench.bytes_moved / side.median_s
    if not bench.peak_bandwidth:
        return replace(side, bandwidth=bandwidth)
    share = bandwidth / bench.peak_bandwidth.value
    return replace(side, bandwidth=bandwidth, bandwidth_share=share, above_peak=share > 1)


def _doubts(bench: Bench, outcome: JobResult, gpu: Gpu) -> Iterator[Note]:
    for side in (bench.baseline, bench.candidate):
        if side.above_peak:
            yield Note(
                "above_peak",
                f"{side.label} would move its buffers at {side.bandwidth_share:.1f} times the peak of DRAM, which is "
                "impossible. Its data stayed in L2, or it touches only a part: then set bytes_moved in launch.yaml.",
            )
    if bench.is_dwarfed_by(outcome.floor_s, gpu.limits):
        yield Note("near_timer_floor", "Much of these times is the timer's floor. A larger input would show more.")
    if reasons := dict.fromkeys(name for bit, name in _THROTTLES.items() if (outcome.throttle_bits or 0) & bit):
        yield Note("throttled", f"The GPU was throttled ({', '.join(reasons)}), so both times may be too long.")
