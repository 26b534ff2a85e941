"""Tell the GPUs of an nvidia-smi log without an index apart by time.

Each query writes one row for each GPU, in the same order, and these follow each other much more closely than
queries do.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

_YEAR_FIRST = re.compile(r"\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d:\d\d")
_SPREADSHEET_TIME = re.compile(
    r"(?P<date>\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}) {1,2}"
    r"(?P<hours>\d{1,2}):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d{1,9})?)(?: ?(?P<half>[AP]M))?",
    re.ASCII | re.IGNORECASE,
)
_DAY_S = 24 * 3600
_BETWEEN_QUERIES = 0.95  # this quantile of the gaps between rows lies between two queries, with up to 20 GPUs
_QUICKEST_ROW_S = 0.005  # the time that nvidia-smi takes from one GPU to the next
_SLOWEST_ROW_S = 0.1


def is_timestamp(cell: str) -> bool:
    return bool(_YEAR_FIRST.match(cell) or _SPREADSHEET_TIME.fullmatch(cell))


def gpu_positions(timestamps: Sequence[str]) -> list[int] | None:
    """Return each row's place in its query, or None if the times do not tell."""
    if len(timestamps) < 2:
        return [0] * len(timestamps)
    times = [_year_first_seconds(timestamp) for timestamp in timestamps]
    if any(time is not None for time in times):
        return _positions(times)
    times = _spreadsheet_seconds(timestamps)
    known = [time for time in times if time is not None]
    if not known:
        return None
    positions = _positions(times)
    # Without fractions, the rows of one second may be several queries, or parts of two.
    if all(time.is_integer() for time in known) and not _are_queries_alike(positions):
        return None
    return positions


def _year_first_seconds(timestamp: str) -> float | None:
    try:
        return datetime.fromisoformat(timestamp.replace("/", "-")).timestamp()
    except (ValueError, OverflowError):
        return None


def _spreadsheet_seconds(timestamps: Sequence[str]) -> list[float | None]:
    """Return the seconds since the first midnight. A date may put the day first or not, so a new one is a day later."""
    days: dict[str, int] = {}
    times: list[float | None] = []
    for timestamp in timestamps:
        if found := _SPREADSHEET_TIME.fullmatch(timestamp):
            day = days.setdefault(found["date"], len(days))
            times.append(day * _DAY_S + _seconds_of_day(found))
        else:
            times.append(None)
    return times


def _seconds_of_day(time: re.Match[str]) -> float:
    hours = int(time["hours"])
    if half := time["half"]:
        hours = hours % 12 + (12 if half.upper() == "PM" else 0)
    return 3600 * hours + 60 * int(time["minutes"]) + float(time["seconds"].replace(",", "."))


def _positions(times: Sequence[float | None]) -> list[int]:
    gaps = [math.inf if one is None or later is None else abs(later - one) for one, later in pairwise(times)]
    between_queries = sorted(gaps)[int(_BETWEEN_QUERIES * len(gaps))]
    within_query = min(max(between_queries / 2, _QUICKEST_ROW_S), _SLOWEST_ROW_S)
    positions = [0]
    for gap in gaps:
        positions.append(positions[-1] + 1 if gap < within_query else 0)
    return positions


def _are_queries_alike(positions: Sequence[int]) -> bool:
    """Return whether there are several queries, all of as many rows. The last one may be cut short."""
    sizes = {position + 1 for position, following in pairwise(positions) if following == 0}
    return len(sizes) == 1 and positions[-1] < min(sizes)
