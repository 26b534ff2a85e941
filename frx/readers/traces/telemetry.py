"""GPU health samples: nvidia-smi's CSV and dmon logs, and a bundle's gpu_metrics.csv."""

from __future__ import annotations

import contextlib
import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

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
SIGNS = re.compile(
    r'^[^\n]{0,400}?(?:^|[,;\t])[ "]{0,8}(?i:utilization\.gpu|memory\.used|power\.draw|temperature\.gpu)\b'
    r"|^# ?(?:Date +Time +)?gpu +\w"
    r"|\A(?:[^\n]{0,200}[,\s])?\d+ %, [^\n]{0,200}\d MiB",
    re.MULTILINE,
)


@dataclass
class Telemetry:
    samples: dict[str, list[Sample]] = field(default_factory=lambda: defaultdict(list))  # by GPU
    models: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


def read_telemetry(lines: Iterable[str], name: str) -> Telemetry:
    telemetry, header = Telemetry(), list[str]()
    last_time, position, skipped, is_dmon = None, 0, 0, False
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
        # With no index, the GPUs of one query share a time, to within the milliseconds that it takes.
        time = row.get("timestamp", "")[:21] or None
        position, last_time = position + 1 if time and time == last_time else 0, time
        gpu = next((row[key] for key in ("uuid", "index", "gpu", "pci.bus_id") if row.get(key)), str(position))
        if sample := _sample(row):
            telemetry.samples[gpu].append(sample)
            telemetry.models |= {gpu: row["name"]} if row.get("name") else {}
    for samples in telemetry.samples.values() if telemetry.notes else ():
        if (
            len({sample.get("memory_total") for sample in samples}) > 1
        ):  # a total does not change, so it is the free memory
            for sample in (sample for sample in samples if "memory_total" in sample):
                sample["memory_total"] += sample.get("memory_used", 0)
    if skipped:
        telemetry.notes.append(
            Note("damaged_rows", f"{name} has {skipped} row(s) that do not fit its header, which were skipped.")
        )
    return telemetry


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
