"""What a bundle of `frx collect` says of itself, and its samples of the host."""

from __future__ import annotations

import contextlib
import json
import statistics
from collections.abc import Iterable
from pathlib import PurePath

import msgspec

from frx.errors import FrxError
from frx.secrets import hide_in_command
from frx.table.table import Note, Value
from frx.version import BUNDLE_FORMAT, BUNDLE_VERSION


class MarkerName(msgspec.Struct):
    id: int
    name: str


class Manifest(msgspec.Struct):
    status: str
    name: str = ""
    is_one_rank: bool = False  # of a job whose ranks each called frx.init
    exit_code: int | None = None
    signal: str | None = None
    command: list[str] = []
    directory: str = ""
    markers: list[MarkerName] = []
    sources: dict[str, str | None] = {}
    notes: list[Note] = []

    def relative(self, file: str) -> str:
        """Return a file's path from the folder that the job ran in, if it lies there."""
        path = PurePath(file)
        return str(path.relative_to(self.directory)) if self.directory and path.is_relative_to(self.directory) else file

    def ending(self) -> list[Note]:
        """Return a note on how the run ended, unless it completed."""
        if self.status == "failed":
            how = f"failed with exit status {self.exit_code}"
            if self.signal:
                how = f"was killed by {self.signal} (exit status {self.exit_code})"
            return [Note("workload_failed", f"The workload {how}, so the run was cut short.")]
        why = {
            "running": "it never ended. frx was killed, the disk was full, or it is still going",
            "interrupted": f"it was interrupted by {self.signal}",
            "timed_out": "it ran out of time",
        }.get(self.status)
        return [Note("run_cut_short", f"The run was cut short: {why}.")] if why else []


def read_manifest(text: str, name: str) -> Manifest | None:
    """Return a bundle's manifest, or None if the text is another tool's."""
    if f'"{BUNDLE_FORMAT}"' not in text[:200]:
        return None
    try:
        document = json.loads(text)
        if (version := document["format_version"]) > BUNDLE_VERSION:
            raise FrxError(f"{name} has format version {version}, and this frx reads {BUNDLE_VERSION}; upgrade frx")
        manifest = msgspec.convert(document, Manifest)
        manifest.command = hide_in_command(manifest.command)  # an older frx knew fewer forms
        return manifest
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        return Manifest("damaged", notes=[Note("damaged_rows", f"{name} is damaged, so how the run ended is unknown.")])


def read_host_metrics(lines: Iterable[str]) -> dict[str, Value]:
    """Return the facts of host_metrics.csv. Its header, and any row that is no sample, is passed over."""
    cpu_shares = []
    job_bytes = []
    memory_shares = []
    for line in lines:
        with contextlib.suppress(ValueError, ArithmeticError):
            _, cores_busy, cores, *sizes = line.split(",")
            job_mib, used_mib, total_mib = map(int, sizes)
            job_bytes.append(float(job_mib << 20))
            memory_shares.append(_share(used_mib, total_mib))
            cpu_shares.append(_share(float(cores_busy), int(cores)))
    return {
        "machine.cpu": statistics.median(cpu_shares) if cpu_shares else None,
        "machine.job_memory": max(job_bytes, default=None),
        "machine.memory": max(memory_shares, default=None),
    }


def _share(part: float, whole: int) -> float:
    share = part / whole
    if not share >= 0:  # NaN too
        raise ValueError(f"{part} is no part of {whole}")
    return min(share, 1.0)
