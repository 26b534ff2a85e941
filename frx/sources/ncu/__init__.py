"""Nsight Compute's output, in each of its dialects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from frx.sources.head import ZSTD_MAGIC, Head, Match

if TYPE_CHECKING:
    from frx.sources.context import Context
    from frx.sources.parts import Part
    from frx.table.observations import Observations

_HEADER = re.compile(
    r'^==(PROF|ERROR|WARNING)==|^"?(Kernel Name|File Path|File Name|ID)"?[,;\t]|^Address ++Source', re.MULTILINE
)


def sniff(head: Head) -> Match:
    if head.is_container:
        return Match.NO
    if report_suffix(head):
        return Match.MAGIC
    # The table may follow any amount of a program's own output.
    return Match.HEADER if _HEADER.search(head.text) else Match.LAST_RESORT


def read(inputs: Sequence[Part], context: Context) -> Observations:
    from frx.sources.ncu.observe import observe_profile
    from frx.sources.ncu.reader import read_profiles

    return observe_profile(read_profiles(inputs, context.setup.book, context.options.progress))


def report_suffix(head: Head) -> str | None:
    """Return the suffix under which NVIDIA's readers open a binary report, or None for any other file."""
    if head.data.startswith(b"NVR") and b"\0" in head.data[:16]:
        return ".ncu-rep"
    if head.data.startswith(ZSTD_MAGIC) and head.name.endswith(".ncu-repz"):
        return ".ncu-repz"
    return None
