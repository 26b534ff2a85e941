"""Who keeps whom waiting. A collective ends on all ranks at once, so the last to arrive spends least time in it.

Durations need no common clock, which ranks on different machines do not have.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from frx.sources.runs.model import Timeline


def add_skew(timelines: Sequence[Timeline]) -> None:
    first = {
        (one.rank, one.device, one.source if one.rank is None else None): one
        for one in reversed(timelines)
        if one.collectives
    }
    # Files without ranks are not known to be one job, unless they are the GPUs of one file.
    jobs = defaultdict(list)
    for (_, _, source), one in first.items():
        jobs[source].append(one)
    for members in jobs.values():
        _compare(members)


def _compare(members: list[Timeline]) -> None:
    together = defaultdict(list)
    for at, one in enumerate(members):
        for key, times in one.collectives.items():
            together[key, len(times)].append(at)
    late, alone, last, waited, matched = np.zeros((5, len(members)))
    skew, skews = 0.0, []
    for (key, _), ranks in together.items():
        if len(ranks) < 2:
            continue
        times = np.array([members[at].collectives[key] for at in ranks])
        ordered = np.sort(times, axis=0)
        usual, latest = np.median(ordered[1:], axis=0), np.array(ranks)[times.argmin(axis=0)]
        late[ranks] += np.maximum(usual - times, 0).sum(axis=1)
        waited[ranks] += (times - ordered[0]).sum(axis=1)
        matched[ranks] += times.shape[1]
        np.add.at(last, latest, usual - ordered[0])
        np.add.at(alone, latest, ordered[1] - ordered[0])
        skew += (usual - ordered[0]).sum()
        skews += (ordered[-1] - ordered[0]).tolist()
    windows = [one.collectives_window_s or float(one.values.get("timeline.window") or 0) for one in members]
    window, grouped = float(np.mean(windows)), members[0].collectives_grouped
    for at in np.flatnonzero(matched).tolist() if window else ():
        members[at].values |= {
            "rank.collectives": matched[at],
            "rank.lateness": min(late[at] / window, 1.0),
            "rank.holds_up": min(alone[at] / window, 1.0),
            "rank.last_share": min(last[at] / skew, 1.0) if skew else 0.0,
            "rank.waiting": min(waited[at] / (windows[at] or window), 1.0),
            "rank.mean_skew": float(np.mean(skews)) / grouped,
            "rank.worst_skew": max(skews) if grouped == 1 else None,
        }
