"""Every instruction of a source listing, with the warnings of the line rules."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from frx.errors import FrxError
from frx.readers.profile import Instruction, Profile
from frx.report.findings import Describer
from frx.report.locations import line_location
from frx.report.model import Location
from frx.rulebook.checks import detector_scope

FILTERS = {"access": {"Access"}, "stall": {"Stall"}, "warning": {"Access", "Stall"}}


@dataclass(frozen=True)
class AnnotatedLine:
    number: int  # from 1 within the launch, whatever is filtered out
    instruction: Instruction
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


def annotate(describer: Describer, profile: Profile, only: str | None) -> list[AnnotatedLaunch]:
    facts = describer.facts
    if not profile.listings:
        raise FrxError(
            "the input has no source page. Give a .ncu-rep collected with --set full, or export one with: "
            "ncu --import REPORT --csv --page source --print-source cuda,sass"
        )
    warnings = defaultdict(list)
    for rule in facts.book.rules.values():
        for detector in () if rule.id in facts.book.disabled else rule.detectors:
            if detector_scope(facts.book, detector) == "line":
                for row in np.flatnonzero(facts.evaluate(detector.when, "line") == 1).tolist():
                    message = describer.message(detector.message, "line", row) or f"{rule.title}."
                    warnings[row].append((rule.warning or rule.id, message))
    launches, first = [], 0
    for listing in profile.listings:
        lines = []
        for at, instruction in enumerate(listing.instructions):
            found = sorted(warnings.get(first + at, ()), key=lambda warning: warning[0])
            if only:
                found = found if only == "warning" or FILTERS[only] & {kind for kind, _ in found} else []
            if found or not only:
                kinds = tuple(dict.fromkeys(kind for kind, _ in found))
                location = line_location(facts, first + at)
                lines.append(AnnotatedLine(at + 1, instruction, location, kinds, tuple(text for _, text in found)))
        launch = profile.launches[listing.launch]
        launches.append(
            AnnotatedLaunch(
                launch.kernel, launch.id or str(listing.launch), listing.header, len(listing.instructions), tuple(lines)
            )
        )
        first += len(listing.instructions)
    return launches
