"""Ask an installed Nsight Compute what it knows. It needs no GPU for that, and the answers are kept on disk."""

from __future__ import annotations

import contextlib
import csv
import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from frx.atomic import write_atomically
from frx.device.tools import run_tool
from frx.paths import cache_folder

_QUERY_TIMEOUT_S = 60


@dataclass(frozen=True)
class InstalledNcu:
    path: Path
    version: str

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))

    def chips(self) -> list[str]:
        return re.findall(r"\b[a-z]{2}\d\d\w\b", self._answer("--list-chips"))

    def counters_on(self, chips: Collection[str]) -> set[str]:
        """Return the hardware counters, without suffixes, that it knows on all of these chips."""
        answer = self._answer("--query-metrics", "--csv", "--chips", ",".join(sorted(chips)))
        chips_by_name: dict[str, set[str]] = {}
        for row in csv.DictReader(line for line in answer.splitlines() if not line.startswith("==")):
            having = chips_by_name.setdefault(row.get("Metric name") or "", set())  # a name can have several rows
            having.update(chip for chip in chips if row.get(chip, "1"))  # a single chip gets no column
        return {name for name, having in chips_by_name.items() if len(having) == len(chips)}

    def _answer(self, *options: str) -> str:
        """Return what ncu prints for these options, or nothing if it fails."""
        folder = cache_folder()
        key = hashlib.sha256(repr((str(self.path), self.version, options)).encode()).hexdigest()[:16]
        cached = folder / f"ncu-answer-{key}.txt" if folder else None
        if cached:
            with contextlib.suppress(OSError):
                return cached.read_text("utf-8")
        result = run_tool([self.path, *options], _QUERY_TIMEOUT_S)
        if not result.succeeded:
            return ""
        if cached:
            with contextlib.suppress(OSError):
                write_atomically(cached, result.output)
        return result.output


def installed_ncu(path: Path | None) -> InstalledNcu | None:
    """Return the ncu at this path, or None if there is none or it does not state its version."""
    if not path:
        return None
    found = re.search(r"Version (\d+\.\d+\S*)", run_tool([path, "--version"], _QUERY_TIMEOUT_S).output)
    return InstalledNcu(path, found[1]) if found else None
