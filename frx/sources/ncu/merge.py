"""Put the files of one run together: as more counters for the same launches, or as more launches."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frx.expr.evaluate import missing
from frx.kernel_names import function_name
from frx.sources.ncu.profile import Profile
from frx.table.table import Array, Column, Note, blank, cell

# Two records that differ in any of these are not one launch.
_SHAPE = ("device.cc", "launch.grid", "launch.block")
_DURATION = "launch.duration"


def merge_profiles(profiles: Sequence[Profile], quietly: bool = False) -> Profile:
    merged = profiles[0]
    joined = added = 0
    for profile in profiles[1:]:
        rows = _rows_in(merged, profile)
        joined += int((rows < len(merged.launches)).sum())
        added += int((rows >= len(merged.launches)).sum())
        merged = _combine(merged, profile, rows)
    if len(profiles) > 1 and not quietly:
        message = (
            f"{len(profiles)} files were read as one run: {joined} launch record(s) gave more counters for a launch "
            f"already read, and {added} were further launches."
        )
        merged.notes.append(Note("several_files", message))
    return merged


def _value(profile: Profile, name: str, row: int) -> float | str | None:
    return cell(profile.columns[name].values, row) if name in profile.columns else None


def _rows_in(merged: Profile, new: Profile) -> Array:
    """For each launch of `new`, its row in `merged`; past the end if it is a further launch."""
    # The same counters again mean another run or rank, unless process and duration show the very same launch.
    other_counters = merged.columns.keys() != new.columns.keys()
    earlier = defaultdict(list)
    for row, launch in enumerate(merged.launches):
        earlier[function_name(launch.kernel)].append(row)
    nth: Counter[str] = Counter()
    rows, end = [], len(merged.launches)
    for at, launch in enumerate(new.launches):
        name = function_name(launch.kernel)
        candidates = earlier[name][nth[name] : nth[name] + 1]
        nth[name] += 1
        if candidates and _same_launch(merged, candidates[0], new, at, other_counters):
            rows.append(candidates[0])
        else:
            rows.append(end)
            end += 1
    return np.array(rows, dtype=np.intp)


def _same_launch(one: Profile, row: int, other: Profile, at: int, other_counters: bool) -> bool:
    first, second = one.launches[row], other.launches[at]
    pairs = [(_value(one, name, row), _value(other, name, at)) for name in _SHAPE]
    if any(a != b and None not in (a, b) for a, b in pairs):
        return False
    if other_counters:
        # A report and a page spell one template's arguments differently, but a page's names agree with each other.
        return first.kernel == second.kernel or not (first.process and second.process)
    return first == second and _value(one, _DURATION, row) == _value(other, _DURATION, at)


def _combine(old: Profile, new: Profile, rows: Array) -> Profile:
    launches = old.launches + [
        launch for launch, row in zip(new.launches, rows, strict=True) if row >= len(old.launches)
    ]
    listed = {listing.launch for listing in old.listings}
    kept = [rows[listing.launch] not in listed for listing in new.listings]
    listings = old.listings + [
        replace(listing, launch=int(rows[listing.launch]))
        for listing, keep in zip(new.listings, kept, strict=True)
        if keep
    ]
    old_lines = sum(len(listing.instructions) for listing in old.listings)
    taken_lines: Array | list[int] = (
        np.flatnonzero(np.repeat(kept, [len(listing.instructions) for listing in new.listings])) if kept else []
    )
    layout = {
        "launch": (len(launches), np.arange(len(rows)), rows),
        "line": (
            old_lines + len(taken_lines),
            np.array(taken_lines, dtype=np.intp),
            old_lines + np.arange(len(taken_lines)),
        ),
    }
    columns = {}
    for name, model in (new.columns | old.columns).items():
        size, sources, places = layout[model.scope]
        values, origin = blank(size, model.unit), np.zeros(size, dtype=np.int32)
        origins: tuple[str, ...] = ()
        if first := old.columns.get(name):
            values[: len(first.values)] = first.values
            origin[: len(first.values)] = 0 if first.origin_index is None else first.origin_index
            origins = first.origins
        if second := new.columns.get(name):
            gaps = missing(values[places])
            values[places[gaps]] = second.values[sources[gaps]]
            origin[places[gaps]] = len(origins) + (
                0 if second.origin_index is None else second.origin_index[sources[gaps]]
            )
            origins += second.origins
        columns[name] = Column(model.scope, values, model.unit, model.layer, origins, origin)
    return Profile(launches, columns, listings, new.reasons | old.reasons, list(dict.fromkeys(old.notes + new.notes)))
