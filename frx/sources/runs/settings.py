"""What the rulebook says of names and sizes in a run, as plain data that can go to another process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from frx.errors import FrxError
from frx.rulebook.gpu import default_gpu
from frx.rulebook.setup import Setup

WARM_UP_SCOPES = ("auto", "run", "steady_state")


@dataclass(frozen=True)
class Settings:
    patterns: Mapping[str, tuple[str, ...]]
    limits: Mapping[str, float]
    scope: str = "auto"
    pieces: int = 0  # of a timeline's strip; 0 if none is drawn

    def nanoseconds(self, limit: str) -> int:
        return round(self.limits[limit] * 1e9)

    def count(self, limit: str) -> int:
        return max(int(self.limits[limit]), 0)


def timeline_settings(setup: Setup, scope: str = "auto") -> Settings:
    if scope not in WARM_UP_SCOPES:
        raise FrxError(f'the scope must be one of {", ".join(WARM_UP_SCOPES)}, not "{scope}"')
    return Settings(setup.book.patterns, dict(default_gpu(setup).limits), scope)
