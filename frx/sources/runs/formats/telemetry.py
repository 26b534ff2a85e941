"""GPU health samples: nvidia-smi's CSV and dmon logs, and a bundle's gpu_metrics.csv."""

from __future__ import annotations

import contextlib
import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from frx.sources.runs.formats.query_times import gpu_positions, is_timestamp
from frx.table.table import Note

Sample = dict[str, float]


class _Column(NamedTuple):
    key: str  # in a sample
    scale: float  # of a number without a unit


_MIB = float(1 << 20)
_UNITS = {"%": 0.01, "MiB": _MIB, "GiB": 1024 * _MIB, "MB": 1e6, "W": 1.0, "MHz": 1e6}
_COLUMNS = {
    **dict.fromkeys(("utilization.gpu", "sm"), _Column("util", 0.01)),
    **dict.fromkeys(("memory.used", "fb"), _Column("memory_used", _MIB)),
    "memory.total": _Column("memory_total", _MIB),
    **dict.fromkeys(("power.draw", "power.draw.average", "power.draw.instant", "pwr"), _Column("power", 1.0)),
    **dict.fromkeys(("temperature.gpu", "gtemp"), _Column("temperature", 1.0)),
    **dict.fromkeys(
        ("clocks.sm", "clocks.current.sm", "clocks.current.graphics", "clocks.gr", "pclk"), _Column("clock", 1e6)
    ),
    **dict.fromkeys(("clocks.max.sm", "clocks.max.graphics"), _Column("max_clock", 1e6)),
    "pviol": _Column("power_capped", 0.01),
    "tviol": _Column("slowed", 1.0),
}
_RATIOS = ("util", "power_capped", "slowed")
_GPU_COLUMNS = ("uuid", "index", "gpu", "pci.bus_id")
_COLUMNS_BY_UNIT = {  # in the order in which a log without a header is taken to have them
    "%": ["utilization.gpu"],
    "MiB": ["memory.used", "memory.total"],
    "W": ["power.draw"],
    "MHz": ["clocks.sm"],
}
_VALUE = re.compile(r"(?P<number>[0-9]{1,15}(?:[.,][0-9]+)?) ?(?P<unit>%|[MG]iB|MB|W|MHz)?")

_REASON = re.compile(r"clocks_(?:throttle|event)_reasons\.(\w+)")
_REASON_MASK = re.compile("0x[0-9a-fA-F]{1,16}")
_REASON_BITS = {  # other bits, such as "idle", are no throttling
    "sw_power_cap": 0x4,
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
_POWER_CAP_BIT = _REASON_BITS["sw_power_cap"]
_SLOWDOWN_BITS = sum(_REASON_BITS.values()) - _POWER_CAP_BIT


@dataclass
class Telemetry:
    samples: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))  # by GPU
    models: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


class _Reading(NamedTuple):
    """What one row of a log says."""

    gpu: str | None
    model: str
    timestamp: str
    sample: Sample


def read_telemetry(lines: Iterable[str], name: str) -> Telemetry:
    table = _LogTable()
    readings = [_reading(row) for row in table.rows(lines)]
    unlabelled = [reading for reading in readings if reading.gpu is None]
    positions = gpu_positions([reading.timestamp for reading in unlabelled])
    telemetry = Telemetry()
    for reading in readings:
        if reading.gpu is not None:
            _add_reading(telemetry, reading.gpu, reading)
    for at, reading in enumerate(unlabelled):
        _add_reading(telemetry, str(positions[at]) if positions else "0", reading)
    if table.guessed_header:
        _mend_guessed_totals(telemetry)
    telemetry.notes += _notes(name, table, are_gpus_told_apart=positions is not None)
    return telemetry


def _add_reading(telemetry: Telemetry, gpu: str, reading: _Reading) -> None:
    if reading.sample:
        telemetry.samples[gpu].append(reading.sample)
        if reading.model:
            telemetry.models[gpu] = reading.model


def _mend_guessed_totals(telemetry: Telemetry) -> None:
    """Add the used memory to a guessed total that changes: a total does not, so that column is the free memory."""
    for samples in telemetry.samples.values():
        if len({sample.get("memory_total") for sample in samples}) == 1:
            continue
        for sample in samples:
            if "memory_total" in sample:
                sample["memory_total"] += sample.get("memory_used", 0)


def _notes(name: str, table: _LogTable, are_gpus_told_apart: bool) -> Iterator[Note]:
    if table.guessed_header:
        memory = "the first MiB as used" if "memory.used" in table.guessed_header else "memory is not read"
        yield Note("guessed_columns", f"{name} has no header. The first % is taken as utilization, and {memory}.")
    if not are_gpus_told_apart:
        message = f"{name} has no index and no time that frx can read, so all its rows are taken as one GPU's."
        yield Note("gpus_not_told_apart", f"{message} If it has several, add index to --query-gpu.")
    if table.skipped:
        yield Note("damaged_rows", f"{name} has {table.skipped} row(s) that do not fit its header, which were skipped.")


class _LogTable:
    """Splits a log's lines into cells under their titles. The header may come again, change, or be missing."""

    def __init__(self) -> None:
        self.guessed_header: list[str] = []
        self.skipped = 0

    def rows(self, lines: Iterable[str]) -> Iterator[dict[str, str]]:
        header: list[str] = []
        is_dmon = False
        for line in filter(str.strip, lines):
            is_comment = line.startswith("#")
            cells = line.lstrip("#").split() if is_dmon or is_comment else _csv_cells(line)
            titles = [cell.partition(" [")[0].strip().lower() for cell in cells]
            if any(title in _COLUMNS for title in titles):
                header = titles
                is_dmon = is_comment
                continue
            if not header and any(cell.endswith(" %") for cell in cells):
                header = self.guessed_header = _guess_header(cells)
            if is_comment or not header:
                continue
            if len(cells) == len(header):
                yield dict(zip(header, cells, strict=True))
            else:
                self.skipped += 1


def _csv_cells(line: str) -> list[str]:
    delimiter = next((one for one in ";\t" if one in line), ",")
    if '"' in line:
        with contextlib.suppress(csv.Error):
            return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    has_decimal_commas = delimiter == "," and ", " in line and re.search(r"\d,\d+ W", line)
    return [cell.strip() for cell in line.split(", " if has_decimal_commas else delimiter)]


def _guess_header(cells: list[str]) -> list[str]:
    unused = {unit: list(titles) for unit, titles in _COLUMNS_BY_UNIT.items()}
    sizes = [int(cell.removesuffix(" MiB")) for cell in cells if re.fullmatch(r"[0-9]{1,9} MiB", cell)]
    if len(sizes) != 2 or sizes[0] > sizes[1]:  # total, free and used could come in any order
        del unused["MiB"]
    header = []
    for at, cell in enumerate(cells):
        unit = cell.rpartition(" ")[2]
        if is_timestamp(cell):
            header.append("timestamp")
        elif at < 2 and cell.isdecimal() and len(cell) < 3:
            header.append("index")
        elif unused.get(unit):
            header.append(unused[unit].pop(0))
        else:
            header.append(f"?{at}")
    return header


def _reading(row: dict[str, str]) -> _Reading:
    gpu = next((row[title] for title in _GPU_COLUMNS if row.get(title)), None)
    return _Reading(gpu, row.get("name", ""), row.get("timestamp", ""), _measurements(row) | _throttling(row))


def _measurements(row: dict[str, str]) -> Sample:
    sample = {}
    for title, cell in row.items():
        if (column := _COLUMNS.get(title)) and (found := _VALUE.fullmatch(cell)):
            value = float(found["number"].replace(",", ".")) * _UNITS.get(found["unit"], column.scale)
            if value <= 1 or column.key not in _RATIOS:
                sample[column.key] = value
    return sample


def _throttling(row: dict[str, str]) -> Sample:
    """Read the reasons for a low clock, which come as one mask or as a column each."""
    masks = []
    for title, cell in row.items():
        found = _REASON.fullmatch(title)
        if not found:
            continue
        reason = found[1]
        if reason == "active" and _REASON_MASK.fullmatch(cell):
            masks.append(int(cell, 16))
        elif reason in _REASON_BITS and cell in ("Active", "Not Active"):
            masks.append(_REASON_BITS[reason] if cell == "Active" else 0)
    if not masks:
        return {}
    return {
        "power_capped": float(any(mask & _POWER_CAP_BIT for mask in masks)),
        "slowed": float(any(mask & _SLOWDOWN_BITS for mask in masks)),
    }
