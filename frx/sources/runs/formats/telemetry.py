"""GPU health samples: nvidia-smi's CSV and dmon logs, and a bundle's gpu_metrics.csv."""

from __future__ import annotations

import contextlib
import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from frx.table.table import Note

Sample = dict[str, float]

_MIB = float(1 << 20)
_UNITS = {"%": 0.01, "MiB": _MIB, "GiB": 1024 * _MIB, "MB": 1e6, "W": 1.0, "MHz": 1e6}
# column -> field, and the scale of a bare number
_COLUMNS = {
    **dict.fromkeys(("utilization.gpu", "sm"), ("util", 0.01)),
    **dict.fromkeys(("memory.used", "fb"), ("memory_used", _MIB)),
    "memory.total": ("memory_total", _MIB),
    **dict.fromkeys(("power.draw", "power.draw.average", "power.draw.instant", "pwr"), ("power", 1.0)),
    **dict.fromkeys(("temperature.gpu", "gtemp"), ("temperature", 1.0)),
    **dict.fromkeys(("clocks.sm", "clocks.current.sm", "clocks.current.graphics", "clocks.gr", "pclk"), ("clock", 1e6)),
    **dict.fromkeys(("clocks.max.sm", "clocks.max.graphics"), ("max_clock", 1e6)),
    "pviol": ("power_capped", 0.01),
    "tviol": ("slowed", 1.0),
}
_REASON = re.compile(r"clocks_(?:throttle|event)_reasons\.(\w+)")
_REASON_BITS = {
    "sw_power_cap": 0x4,
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
_VALUE = re.compile(r"([0-9]{1,15}(?:[.,][0-9]+)?) ?(%|[MG]iB|MB|W|MHz)?")
_TIME = re.compile(r"\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d:\d\d")
_BY_UNIT = {"%": ["utilization.gpu"], "MiB": ["memory.used", "memory.total"], "W": ["power.draw"], "MHz": ["clocks.sm"]}


@dataclass
class Telemetry:
    samples: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))  # by GPU
    models: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def add(self, gpu: str, sample: Sample, model: str) -> None:
        if sample:
            self.samples[gpu].append(sample)
        if sample and model:
            self.models[gpu] = model


def read_telemetry(lines: Iterable[str], name: str) -> Telemetry:
    telemetry, header = Telemetry(), list[str]()
    unlabelled: list[tuple[float | None, Sample, str]] = []  # time, sample and model, of rows that name no GPU
    skipped, is_dmon = 0, False
    for line in filter(str.strip, lines):
        cells = line.lstrip("#").split() if is_dmon or line.startswith("#") else _cells(line)
        titles = [cell.partition(" [")[0].strip().lower() for cell in cells]
        if any(title in _COLUMNS for title in titles):
            header, is_dmon = titles, line.startswith("#")
            continue
        if not header and not is_dmon and any(cell.endswith(" %") for cell in cells):
            header = _guessed(cells)
            message = f"{name} has no header. The first % is taken as utilization"
            message += ", and the first MiB as used." if "memory.used" in header else ", and memory is not read."
            telemetry.notes.append(Note("guessed_columns", message))
        if line.startswith("#") or len(cells) != len(header):
            skipped += bool(header) and not line.startswith("#")
            continue
        row = dict(zip(header, cells, strict=True))
        gpu = next((row[key] for key in ("uuid", "index", "gpu", "pci.bus_id") if row.get(key)), None)
        if gpu is None:
            unlabelled.append((_seconds(row.get("timestamp", "")), _sample(row), row.get("name", "")))
        else:
            telemetry.add(gpu, _sample(row), row.get("name", ""))
    times = [time for time, _, _ in unlabelled]
    for position, (_, sample, model) in zip(_positions_in_query(times), unlabelled, strict=True):
        telemetry.add(str(position), sample, model)
    for samples in telemetry.samples.values() if telemetry.notes else ():
        if (
            len({sample.get("memory_total") for sample in samples}) > 1
        ):  # a total does not change, so it is the free memory
            for sample in (sample for sample in samples if "memory_total" in sample):
                sample["memory_total"] += sample.get("memory_used", 0)
    if len(times) > 1 and all(time is None for time in times):
        message = f"{name} has no index and no time that frx can read, so all its rows are taken as one GPU's. "
        telemetry.notes.append(Note("gpus_not_told_apart", message + "If it has several, add index to --query-gpu."))
    if skipped:
        telemetry.notes.append(
            Note("damaged_rows", f"{name} has {skipped} row(s) that do not fit its header, which were skipped.")
        )
    return telemetry


def _seconds(timestamp: str) -> float | None:
    try:
        return datetime.fromisoformat(timestamp.replace("/", "-")).timestamp()
    except (ValueError, OverflowError):
        return None


def _positions_in_query(times: list[float | None]) -> list[int]:
    """Each row's place in its query. A query's GPUs follow each other much more closely than queries do."""
    gaps = [math.inf if a is None or b is None else abs(b - a) for a, b in pairwise(times)]
    if not gaps:
        return [0] * len(times)
    between_queries = sorted(gaps)[int(0.95 * len(gaps))]
    within_query = min(max(between_queries / 2, 0.005), 0.1)
    positions = [0]
    for gap in gaps:
        positions.append(positions[-1] + 1 if gap < within_query else 0)
    return positions


def _cells(line: str) -> list[str]:
    delimiter = next((one for one in ";\t" if one in line), ",")
    if '"' in line:
        with contextlib.suppress(csv.Error):
            return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    has_decimal_commas = delimiter == "," and ", " in line and re.search(r"\d,\d+ W", line)
    return [cell.strip() for cell in line.split(", " if has_decimal_commas else delimiter)]


def _guessed(cells: list[str]) -> list[str]:
    unused = {unit: iter(names) for unit, names in _BY_UNIT.items()}
    sizes = [int(cell[:-4]) for cell in cells if re.fullmatch(r"[0-9]{1,9} MiB", cell)]
    if len(sizes) != 2 or sizes[0] > sizes[1]:  # total, free and used could come in any order
        del unused["MiB"]
    return [
        "timestamp"
        if _TIME.match(cell)
        else "index"
        if at < 2 and cell.isdecimal() and len(cell) < 3
        else next(unused.get(cell.rpartition(" ")[2], iter(())), f"?{at}")
        for at, cell in enumerate(cells)
    ]


def _sample(row: dict[str, str]) -> Sample:
    sample: Sample = {}
    bits = None
    for title, cell in row.items():
        if title in _COLUMNS and (value := _VALUE.fullmatch(cell)):
            key, scale = _COLUMNS[title]
            number = float(value[1].replace(",", ".")) * _UNITS.get(value[2], scale)
            sample |= {key: number} if number <= (1 if key in ("util", "power_capped", "slowed") else math.inf) else {}
        elif (
            (reason := _REASON.fullmatch(title)) and re.fullmatch("0x[0-9a-fA-F]{1,16}", cell) and reason[1] == "active"
        ):
            bits = (bits or 0) | int(cell, 16)
        elif reason and reason[1] in _REASON_BITS and cell in ("Active", "Not Active"):
            bits = (bits or 0) | (_REASON_BITS[reason[1]] if cell == "Active" else 0)
    if bits is not None:  # other bits, such as "idle", are no throttling
        sample |= {"power_capped": float(bool(bits & 0x4)), "slowed": float(bool(bits & 0xE8))}
    return sample
