"""Put the files of one run together: as more counters for the same launches, or as more launches."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from frx.expr.evaluate import missing
from frx.kernel_names import function_name
from frx.sources.ncu.profile import Profile
from frx.table.table import Array, Column, Note, blank, cell

# Two records that differ in any of these are not one launch.
_SHAPE = ("device.cc", "launch.grid", "launch.block")
_DURATION = "launch.duration"


class _Move(NamedTuple):
    """Where the rows of a further profile go, in a scope that then has `size` rows."""

    size: int
    from_rows: Array
    to_rows: Array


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
    """Return for each launch of `new` its row in `merged`, which is past the end for a further launch."""
    # The same counters again mean another run or rank, unless process and duration show the very same launch.
    other_counters = merged.columns.keys() != new.columns.keys()
    earlier = defaultdict(list)
    for row, launch in enumerate(merged.launches):
        earlier[function_name(launch.kernel)].append(row)
    nth: Counter[str] = Counter()
    rows = []
    end = len(merged.launches)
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
    first = one.launches[row]
    second = other.launches[at]
    pairs = [(_value(one, name, row), _value(other, name, at)) for name in _SHAPE]
    if any(a != b and None not in (a, b) for a, b in pairs):
        return False
    if other_counters:
        # A report and a page spell one template's arguments differently, but a page's names agree with each other.
        return first.kernel == second.kernel or not (first.process and second.process)
    return first == second and _value(one, _DURATION, row) == _value(other, _DURATION, at)


def _combine(old: Profile, new: Profile, rows: Array) -> Profile:
    """`rows` has the row of each launch of `new`. What `old` knows stays."""
    further = [launch for launch, row in zip(new.launches, rows, strict=True) if row >= len(old.launches)]
    launches = old.launches + further
    already_listed = {listing.launch for listing in old.listings}
    listings = list(old.listings)
    taken_lines: list[int] = []
    first_line = 0
    for listing in new.listings:
        if rows[listing.launch] not in already_listed:
            listings.append(replace(listing, launch=int(rows[listing.launch])))
            taken_lines += range(first_line, first_line + len(listing.instructions))
        first_line += len(listing.instructions)
    old_lines = sum(len(listing.instructions) for listing in old.listings)
    lines = old_lines + len(taken_lines)
    moves = {
        "launch": _Move(len(launches), np.arange(len(rows)), rows),
        "line": _Move(lines, np.array(taken_lines, dtype=np.intp), np.arange(old_lines, lines)),
    }
    columns = {
        name: _combined_column(column, old.columns.get(name), new.columns.get(name), moves[column.scope])
        for name, column in (new.columns | old.columns).items()
    }
    return Profile(launches, columns, listings, new.reasons | old.reasons, list(dict.fromkeys(old.notes + new.notes)))


def _combined_column(like: Column, old: Column | None, new: Column | None, move: _Move) -> Column:
    values = blank(move.size, like.unit)
    origin_index = np.zeros(move.size, dtype=np.int32)
    origins: tuple[str, ...] = ()
    if old:
        values[: len(old.values)] = old.values
        if old.origin_index is not None:
            origin_index[: len(old.values)] = old.origin_index
        origins = old.origins
    if new:
        gaps = missing(values[move.to_rows])
        from_rows = move.from_rows[gaps]
        own_index = 0 if new.origin_index is None else new.origin_index[from_rows]
        values[move.to_rows[gaps]] = new.values[from_rows]
        origin_index[move.to_rows[gaps]] = len(origins) + own_index
        origins += new.origins
    return Column(like.scope, values, like.unit, like.layer, origins, origin_index)
