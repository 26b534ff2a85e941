"""GPU health samples as facts about the run."""

from __future__ import annotations

import statistics

from frx.sources.runs.formats.telemetry import Sample, Telemetry
from frx.table.table import Note, Value


def _while_in_use(samples: list[Sample]) -> list[Sample]:
    """A log tends to begin before the job and to end after it."""
    active = [at for at, sample in enumerate(samples) if sample.get("util")]
    return samples[active[0] : active[-1] + 1] if active else []


def health_facts(telemetry: Telemetry) -> tuple[dict[str, Value], list[Note]]:
    """Utilization is the mean over the GPUs that were used. Every other figure is that of the worst one."""
    used = {gpu: part for gpu, samples in telemetry.samples.items() if (part := _while_in_use(samples))}
    notes = list(telemetry.notes)
    has_util = any("util" in sample for samples in telemetry.samples.values() for sample in samples)
    if has_util and len(used) < len(telemetry.samples):
        which = f"{len(telemetry.samples) - len(used)} of {len(telemetry.samples)} GPUs" if used else "The GPU"
        notes.append(
            Note("unused_gpus", f"{which} ran no kernel in any sample, which is not counted as low utilization.")
        )
    judged = list((used or telemetry.samples).values())

    def per_gpu(key: str) -> list[list[float]]:
        return [values for samples in judged if (values := [sample[key] for sample in samples if key in sample])]

    def ratios(top: str, bottom: str, busy_only: bool = False) -> list[list[float]]:
        chosen = [
            [s for s in samples if top in s and s.get(bottom) and (s.get("util") or not busy_only)]
            for samples in judged
        ]
        return [[min(sample[top] / sample[bottom], 1.0) for sample in samples] for samples in chosen if samples]

    utilization = [statistics.fmean(values) for values in per_gpu("util")] if used else []
    values: dict[str, Value] = {
        "health.samples": max(map(len, judged), default=None),
        "health.util": statistics.fmean(utilization) if utilization else None,
        "health.memory": max(map(max, ratios("memory_used", "memory_total")), default=None),
        "health.clock": min(map(statistics.fmean, ratios("clock", "max_clock", busy_only=True)), default=None),
        "health.temperature": max(map(max, per_gpu("temperature")), default=None),
        "health.power": max(map(statistics.fmean, per_gpu("power")), default=None),
    }
    return values | {
        f"health.{key}": max(map(statistics.fmean, per_gpu(key)), default=None) for key in ("slowed", "power_capped")
    }, notes
