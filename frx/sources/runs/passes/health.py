"""GPU health samples as facts about the run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean

from frx.sources.runs.formats.telemetry import Sample, Telemetry
from frx.table.table import Note, Value


def health_facts(telemetry: Telemetry) -> tuple[dict[str, Value], list[Note]]:
    """Return the facts and their notes. Utilization is the mean of the GPUs in use, and all else is the worst one's."""
    logged = list(telemetry.samples.values())
    used = [samples for samples in map(_while_in_use, logged) if samples]
    judged = used or logged
    while_busy = [[sample for sample in samples if sample.get("util")] for samples in judged]
    utilizations = [fmean(values) for values in _values(used, "util")]
    facts: dict[str, Value] = {
        "health.samples": max(map(len, judged), default=None),
        "health.util": fmean(utilizations) if utilizations else None,
        "health.memory": max(map(max, _ratios(judged, "memory_used", "memory_total")), default=None),
        "health.clock": min(map(fmean, _ratios(while_busy, "clock", "max_clock")), default=None),
        "health.temperature": max(map(max, _values(judged, "temperature")), default=None),
    }
    for key in ("power", "slowed", "power_capped"):
        facts[f"health.{key}"] = max(map(fmean, _values(judged, key)), default=None)
    notes = list(telemetry.notes)
    if len(used) < len(logged) and any(_values(logged, "util")):
        which = f"{len(logged) - len(used)} of {len(logged)} GPUs" if used else "The GPU"
        message = f"{which} ran no kernel in any sample, which is not counted as low utilization."
        notes.append(Note("unused_gpus", message))
    return facts, notes


def _while_in_use(samples: list[Sample]) -> list[Sample]:
    """Return the samples from the first kernel to the last. A log tends to begin before the job and end after it."""
    active = [at for at, sample in enumerate(samples) if sample.get("util")]
    return samples[active[0] : active[-1] + 1] if active else []


def _values(gpus: Sequence[list[Sample]], key: str) -> Iterator[list[float]]:
    """Yield one figure's values, for each GPU that has any."""
    for samples in gpus:
        if values := [sample[key] for sample in samples if key in sample]:
            yield values


def _ratios(gpus: Sequence[list[Sample]], part: str, whole: str) -> Iterator[list[float]]:
    """Yield one figure's shares of another, for each GPU that has both."""
    for samples in gpus:
        if complete := [sample for sample in samples if part in sample and sample.get(whole)]:
            yield [min(sample[part] / sample[whole], 1.0) for sample in complete]
