"""Find a trace's steps, set the warm-up apart, and divide their time."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frx.sources.runs.formats.step_log import HostStep
from frx.sources.runs.passes.host import Host
from frx.sources.runs.passes.spans import NOTHING
from frx.sources.runs.passes.variation import Variation, variation_of
from frx.sources.runs.settings import Settings
from frx.table.table import Array

_PHASES = ("input", "checkpoint", "compile", "optimizer", "backward", "forward")  # the first that applies
_FIXED_WARM_UP, _MOST_WARM_UP = 2, 10
_STUB, _FEWEST = 0.1, 3


@dataclass(frozen=True)
class Steps:
    count: int
    warm_up: int
    warm_up_s: float
    mean_s: float
    spread: float | None  # the standard deviation over the mean
    shares: dict[str, float]
    shape_changes: float | None
    judged: tuple[HostStep, ...]
    variation: Variation | None


def find_steps(host: Host) -> tuple[Array, Array]:
    """Starts and ends: of the step marks, else from one optimizer update to the next, else from loader to loader."""
    marks = host.marks("step")
    if len(marks):
        marks = marks[marks["lane"] == np.bincount(marks["lane"]).argmax()]
        outermost = marks[np.append(True, marks["start"][1:] >= np.maximum.accumulate(marks["end"])[:-1] - 1000)]
        starts, ends = outermost["start"], outermost["end"]
        # When a loop ends inside the profiler's window, the last mark holds no iteration.
        is_stub = len(starts) > 1 and ends[-1] - starts[-1] < _STUB * np.median((ends - starts)[:-1])
        starts, ends = (starts[:-1], ends[:-1]) if is_stub else (starts, ends)
        return starts, np.append(starts[1:], ends[-1])  # what lies between two marks is part of the loop too
    loads, updates = host.marked("input"), host.marked("optimizer_step")
    edges = updates.ends
    if len(edges) > 2:
        # Several optimizers update one after another. But a short step, as in a loader's burst, has a batch of its own.
        is_apart = np.diff(edges) > 0.25 * np.percentile(np.diff(edges), 90)
        has_a_batch = np.diff(np.searchsorted(loads.starts, edges)) > 0
        edges = edges[np.append(is_apart | has_a_batch, True)]
    if len(edges) and len(loads.starts) and loads.starts[0] < edges[0]:
        edges = np.append(loads.starts[0], edges)
    edges = edges if len(edges) > 2 else loads.starts if len(loads.starts) > 2 else edges[:0]
    return edges[:-1], edges[1:]


def host_steps(host: Host, starts: Array, ends: Array) -> list[HostStep]:
    taken, phases = NOTHING, {}
    for phase in _PHASES:
        if (spans := host.marked(phase)).total:
            phases[phase] = (spans - taken).within(starts, ends) / 1e9
            taken |= spans
    return [
        HostStep(duration, {phase: float(times[at]) for phase, times in phases.items()})
        for at, duration in enumerate(((ends - starts) / 1e9).tolist())
    ]


def warm_up_count(steps: Sequence[HostStep], settings: Settings) -> int:
    """`auto` sets apart the leading steps that are clearly slower than the rest, and always leaves half."""
    if settings.scope == "run" or len(steps) < 2:
        return 0
    means = [step.duration / step.count for step in steps]
    slow = settings.limits["warm_up_ratio"] * statistics.median(means[len(means) // 2 :])
    most = min(len(steps) // 2, _MOST_WARM_UP)
    count = next((at for at in range(most) if means[at] <= slow), most)
    return max(count, min(_FIXED_WARM_UP, len(steps) - 1)) if settings.scope == "steady_state" else count


def summarize_steps(steps: Sequence[HostStep], settings: Settings) -> Steps | None:
    skipped = warm_up_count(steps, settings)
    numbers = list(range(skipped, len(steps)))
    undisturbed = [number for number in numbers if not steps[number].profiled]  # a profiler slows the host
    numbers = undisturbed if len(undisturbed) >= _FEWEST else numbers
    judged = [steps[number] for number in numbers]
    total, count = sum(step.duration for step in judged), sum(step.count for step in judged)
    if total <= 0:
        return None
    phases: dict[str, float] = defaultdict(float)
    for step in judged:
        for phase, seconds in step.phases.items():
            phases[phase] += seconds
    whole = max(total, sum(phases.values()))  # a user's own phases may nest
    shares = {phase: seconds / whole for phase, seconds in phases.items()}
    shares["other"] = shares.get("other", 0) + max(1 - sum(shares.values()), 0)
    means = [step.duration / step.count for step in judged]
    changes = [step.shape_changes for step in judged if step.shape_changes is not None]
    return Steps(
        count=sum(step.count for step in steps),
        warm_up=sum(step.count for step in steps[:skipped]),
        warm_up_s=sum(step.duration for step in steps[:skipped]),
        mean_s=total / count,
        spread=float(np.std(means, ddof=1)) * count / total if len(means) > 1 else None,
        shares=shares,
        shape_changes=sum(changes) / count if changes else None,
        judged=tuple(judged),
        variation=variation_of(
            [step.duration for step in judged], [step.count for step in judged], numbers, settings.limits
        ),
    )


def paced(steps: Steps, edges: Array, settings: Settings) -> Steps:
    """With the times that the judged steps took on the GPU. The shares stay the host's."""
    times = np.diff(edges) / 1e9
    if not times.sum():
        return steps
    spread = float(np.std(times, ddof=1) / times.mean()) if len(times) > 1 else None
    variation = variation_of(times.tolist(), [1] * len(times), range(len(times)), settings.limits)
    return replace(steps, mean_s=float(times.mean()), spread=spread, variation=variation)
