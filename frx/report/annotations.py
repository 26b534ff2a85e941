"""Every instruction of a source listing, with the warnings of the line rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from frx.errors import FrxError
from frx.report.describer import Describer
from frx.report.locations import location_of
from frx.report.model import Location
from frx.rulebook.scoping import detector_scope
from frx.sources.ncu.profile import Listing, Profile, SassInstruction

_KIND_BY_FILTER = {"access": "Access", "stall": "Stall"}  # "warning" keeps those of any kind


@dataclass(frozen=True)
class _Warning:
    kind: str
    message: str


@dataclass(frozen=True)
class AnnotatedLine:
    number: int  # from 1 within the launch, whatever is filtered out
    instruction: SassInstruction
    location: Location
    kinds: tuple[str, ...]
    messages: tuple[str, ...]


@dataclass(frozen=True)
class AnnotatedLaunch:
    kernel: str
    id: str
    header: tuple[str, ...]
    instructions: int
    lines: tuple[AnnotatedLine, ...]


def annotate_profile(describer: Describer, profile: Profile, only: str | None) -> list[AnnotatedLaunch]:
    """`only` is "access", "stall" or "warning", to keep just the instructions with such a warning."""
    if not profile.listings:
        raise FrxError(
            "the input has no source page. Give a .ncu-rep collected with --set full, or export one with: "
            "ncu --import REPORT --csv --page source --print-source cuda,sass"
        )
    warnings = _warnings(describer)
    launches = []
    first_row = 0
    for listing in profile.listings:
        launch = profile.launches[listing.launch]
        lines = (line for line in _lines(describer, listing, first_row, warnings) if _is_kept(line, only))
        launch_id = launch.id or str(listing.launch)
        launches.append(
            AnnotatedLaunch(launch.kernel, launch_id, listing.header, len(listing.instructions), tuple(lines))
        )
        first_row += len(listing.instructions)
    return launches


def _warnings(describer: Describer) -> dict[int, list[_Warning]]:
    """Return the warnings by the row of their instruction."""
    facts = describer.facts
    warnings = defaultdict(list)
    for rule in facts.book.rules.values():
        for detector in rule.detectors:
            if rule.id in facts.book.disabled or detector_scope(facts.book, detector) != "line":
                continue
            for row in np.flatnonzero(facts.holds(detector.when, "line")).tolist():
                message = describer.message(detector.message, "line", row) or f"{rule.title}."
                warnings[row].append(_Warning(rule.warning or rule.id, message))
    return warnings


def _lines(
    describer: Describer, listing: Listing, first_row: int, warnings: Mapping[int, list[_Warning]]
) -> Iterator[AnnotatedLine]:
    for at, instruction in enumerate(listing.instructions):
        own = sorted(warnings.get(first_row + at, ()), key=lambda warning: warning.kind)
        kinds = tuple(dict.fromkeys(warning.kind for warning in own))
        location = location_of(describer.facts, "line", first_row + at)
        yield AnnotatedLine(at + 1, instruction, location, kinds, tuple(warning.message for warning in own))


def _is_kept(line: AnnotatedLine, only: str | None) -> bool:
    if only is None:
        return True
    return _KIND_BY_FILTER[only] in line.kinds if only in _KIND_BY_FILTER else bool(line.kinds)
