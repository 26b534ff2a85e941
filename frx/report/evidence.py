"""Everything that was read for one analysis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from frx.collect.ncu_command import PLACEHOLDER
from frx.engine.facts import Facts
from frx.table.table import Note

if TYPE_CHECKING:
    from frx.static.launch import ResolvedLaunch
    from frx.timeline.run import Run


@dataclass(frozen=True)
class Evidence:
    facts: Facts
    inputs: tuple[str, ...]
    notes: tuple[Note, ...] = ()
    workload: Sequence[str] = PLACEHOLDER
    launches: Mapping[int, ResolvedLaunch] = field(default_factory=dict)  # what each kernel was predicted for
    texts: Mapping[str, str] = field(default_factory=dict)  # of the source files
    run: Run | None = None
    # As the user named them, to repeat in a command:
    code: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # the options that a prediction depends on
