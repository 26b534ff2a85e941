"""Sum a GPU's kernels by name, and find the operator and the annotation that launch each."""

from __future__ import annotations

from collections import Counter

import numpy as np

from frx.kernel_names import demangled
from frx.sources.runs.formats import events as ev
from frx.sources.runs.model import KernelTotal
from frx.sources.runs.passes.host import Host
from frx.sources.runs.passes.spans import Spans
from frx.sources.runs.passes.work import GpuWork
from frx.table.table import Array

_KERNELS_WITH_A_CALLER = 60  # the longest ones
_LAUNCHES_SAMPLED = 3


def kernel_totals(work: GpuWork, window: Spans) -> list[KernelTotal]:
    """Return the kernels, the longest first."""
    host = work.host
    kernels = work.ops[work.is_kernel]
    launch = work.launch[work.is_kernel]
    names, group, counts = np.unique(kernels["name"], return_inverse=True, return_counts=True)
    times = np.bincount(group, ev.durations(kernels), len(names))
    times_inside = np.bincount(group, window.within(kernels["start"], kernels["end"]), len(names))
    totals: list[KernelTotal] = []
    for at in np.argsort(-times, kind="stable").tolist():
        operator = annotation = None
        if len(totals) < _KERNELS_WITH_A_CALLER:
            operator, annotation = _caller(host, launch[(group == at) & (launch >= 0)])
        total = KernelTotal(
            name=demangled(host.names.texts[names[at]]),
            count=int(counts[at]),
            time_s=times[at] / 1e9,
            share=min(times_inside[at] / window.total, 1.0),
            operator=operator,
            annotation=annotation,
        )
        totals.append(total)
    return totals


def _caller(host: Host, launches: Array) -> tuple[str | None, str | None]:
    """Return the operator and the annotation that most of a few launches, evenly spread, lie in."""
    if not len(launches):
        return None, None
    stride = max(len(launches) // _LAUNCHES_SAMPLED, 1)
    calls = host.calls[launches[::stride][:_LAUNCHES_SAMPLED]]
    operators: Counter[str | None] = Counter()
    annotations: Counter[str | None] = Counter()
    for call, is_graph in zip(calls, host.names.match("graph_call", calls), strict=True):
        stack = host.stack_at(int(call["start"]), int(call["lane"]))
        graph_launch = host.names.texts[call["name"]] if is_graph else None
        operators[stack.operator or graph_launch] += 1
        annotations[stack.annotation] += 1
    return max(operators, key=operators.__getitem__), max(annotations, key=annotations.__getitem__)
