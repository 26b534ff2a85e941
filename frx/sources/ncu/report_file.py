"""A binary `.ncu-rep` report, through NVIDIA's `ncu-report` package."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

from frx.errors import FrxError
from frx.sources.ncu.profile import SassInstruction
from frx.sources.ncu.sheet import Sheet

_CAPABILITY = ("device__attribute_compute_capability_major", "device__attribute_compute_capability_minor")


def read_with_package(path: Path, sheet: Sheet) -> bool:
    """Read a report into the sheet. Return False if the package is not installed."""
    try:
        import ncu_report
    except ImportError:
        return False
    sheet.localized = False
    try:
        for profiled_range in ncu_report.load_report(str(path)):
            for action in profiled_range:
                _read_launch(action, sheet)
    except (RuntimeError, ValueError, TypeError, OSError) as error:
        raise FrxError(f"{sheet.name} is an Nsight Compute report that is damaged or cut short: {error}") from None
    return True


def _read_launch(action: Any, sheet: Sheet) -> None:
    kernel = action.name(action.NameBase_DEMANGLED)
    if kernel is None:
        raise ValueError("a kernel has lost its name")
    fields = {"ID": str(len(sheet.launches)), "Kernel Name": kernel}
    if all(parts := [action.metric_by_name(name) for name in _CAPABILITY]):
        fields["CC"] = ".".join(str(part.value()) for part in parts)
    for field, stem in (("Grid Size", "launch__grid_dim_"), ("Block Size", "launch__block_dim_")):
        if all(parts := [action.metric_by_name(stem + axis) for axis in "xyz"]):
            fields[field] = ", ".join(f"{part.value():.0f}" for part in parts)
    row = sheet.add_launch(fields)
    for name, feeds in list(sheet.aliases.metrics.items()):
        metric = action.metric_by_name(name)
        if metric is None or metric.value() is None:
            continue
        cell = str(metric.value())
        if any(feed.fact.ncu.instances for feed in feeds):
            cell += " (" + "; ".join(f"{key}: {value}" for key, value in _instances(metric).items()) + ")"
        sheet.add(row, name, metric.unit(), cell)
    for result in action.rule_results_as_dicts():
        sheet.add_prose(row, result["rule_identifier"], result.get("rule_message", {}).get("message", ""))
    _read_instructions(action, row, sheet)


def _instances(metric: Any) -> dict[Any, Any]:
    if not metric.has_correlation_ids():
        return {}
    keys = metric.correlation_ids()
    return {keys.value(at): metric.value(at) for at in range(metric.num_instances())}


def _read_instructions(action: Any, row: int, sheet: Sheet) -> None:
    columns: dict[str, dict[int, Any]] = {}
    for name, title in sheet.aliases.line_metrics.items():
        if title not in columns and (metric := action.metric_by_name(name)) is not None:
            columns[title] = _instances(metric)
    addresses = sorted({address for values in columns.values() for address in values})
    if not addresses:
        return
    sources = defaultdict(list, {name: text.split("\n") for name, text in action.source_files().items()})
    instructions = []
    for address in addresses:
        place = action.source_info(address)
        file = place.file_name() if place else None
        line = place.line() if place else None
        text = "".join(sources[file][line - 1 : line]).strip() if line else ""
        # A metric that was collected lists only the instructions for which it counted something.
        cells = tuple(str(values.get(address, 0)) for values in columns.values())
        instructions.append(
            SassInstruction(hex(address), action.sass_by_pc(address).strip(), cells, file, line, text or None)
        )
    sheet.add_listing(row, list(columns), instructions)
