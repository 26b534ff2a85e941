"""Read the inputs of an analysis into one body of evidence."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from frx.engine.assemble import assemble
from frx.errors import FrxError
from frx.readers.ncu.read import read_profiles
from frx.readers.stream import Progress
from frx.report.build import Evidence
from frx.rulebook.setup import Setup


def gather(paths: Sequence[Path], setup: Setup, progress: Progress | None = None) -> Evidence:
    if not paths:
        raise FrxError("there is no input to analyze")
    profile = read_profiles(paths, setup.book, progress)
    return Evidence(assemble(profile, setup), tuple(path.name for path in paths), tuple(profile.notes))
