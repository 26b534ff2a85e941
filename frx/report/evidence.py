"""Everything that was read for one analysis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from frx.engine.facts import Facts
from frx.engine.join import join
from frx.rulebook.setup import Setup
from frx.sources.context import ReadOptions
from frx.sources.read import read_inputs
from frx.table.table import Note

Attachment = TypeVar("Attachment")


class Evidence(Struct, frozen=True):
    facts: Facts
    inputs: tuple[str, ...]  # their names
    notes: tuple[Note, ...]
    texts: Mapping[str, str]  # of the source files
    attachments: tuple[object, ...]
    # To repeat in a command:
    paths: Mapping[str, tuple[str, ...]]  # by source, as the user named them
    workload: Sequence[str]  # empty if it is not known
    flags: tuple[str, ...]

    def attachment(self, kind: type[Attachment]) -> Attachment | None:
        return next((one for one in self.attachments if isinstance(one, kind)), None)


def gather(paths: Sequence[Path], setup: Setup, options: ReadOptions) -> Evidence:
    readings = read_inputs(paths, setup, options)
    observed = [reading.observations for reading in readings]
    return Evidence(
        facts=join(observed, setup),
        inputs=tuple(path.name for path in paths),
        notes=tuple(note for one in observed for note in one.notes),
        texts={name: text for one in observed for name, text in one.texts.items()},
        attachments=tuple(attachment for one in observed for attachment in one.attachments),
        paths={reading.source: reading.paths for reading in readings},
        workload=next((one.workload for one in observed if one.workload), ()),
        flags=tuple(flag for one in observed for flag in one.flags),
    )
