"""The `--arch-profile` file: peaks and limits that override what frx knows of a GPU."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from frx.errors import FrxError, did_you_mean
from frx.rulebook.document import Problem, RulebookError, Spot, read_document
from frx.rulebook.gpu_specs import Model, Product
from frx.rulebook.model import Rulebook
from frx.rulebook.schema import checked_document

PEAKS = {f"peak_{kind}_tflops": (kind, 1e12) for kind in ("fp32", "fp64", "tf32", "fp16")}
PEAKS["peak_memory_bw_gbps"] = ("bandwidth", 1e9)
# Fournex's fields that are percentages of a quantity for which frx has a limit.
_PERCENT_LIMITS = {"occupancy_low_pct": "low_occupancy"}
_USED = {*PEAKS, *_PERCENT_LIMITS, "arch_family", "display_name", "limits"}
_NESTED_FIELDS = ("limits", "classifier_thresholds")


class GpuOverrides(Struct, frozen=True):
    peaks: Mapping[str, float]
    limits: Mapping[str, float]
    family: str | None
    display_name: str | None
    ignored: tuple[str, ...]


class ArchProfile(Struct, frozen=True):
    path: Path
    entries: tuple[tuple[Model, Mapping[str, Any]], ...]
    for_every_gpu: Mapping[str, Any]

    def overrides(self, family: str | None, cc: str | None, product: Product | None) -> GpuOverrides | None:
        """Return what applies to one GPU: its family's fields, then its target's, its product's, and the rest."""
        fields: dict[str, Any] = {}
        for model, entry in sorted(self.entries, key=lambda item: _narrowness(item[0])):
            applies = product in model.products if model.products else (model.cc or model.family) in (cc, family)
            if applies:
                fields |= entry
        fields |= self.for_every_gpu
        if not fields:
            return None
        percents = {limit: fields[key] / 100 for key, limit in _PERCENT_LIMITS.items() if key in fields}
        return GpuOverrides(
            {kind: fields[key] * scale for key, (kind, scale) in PEAKS.items() if key in fields},
            percents | fields.get("limits", {}),
            fields.get("arch_family", "").lower() or None,
            fields.get("display_name"),
            tuple(key for key in fields if key not in _USED),
        )


def _narrowness(model: Model) -> tuple[bool, bool, int]:
    return bool(model.cc), bool(model.products), -len(model.products)


def read_arch_profile(path: Path, book: Rulebook) -> ArchProfile:
    document = checked_document(read_document(path), "arch_profile")
    problems = []
    root = Spot(document)
    data = document.data
    keyed = [(key, entry, root / "profiles" / key) for key, entry in data.get("profiles", {}).items()]
    rest = {key: value for key, value in data.items() if key not in ("profiles", "version")}
    general = {key: value for key, value in rest.items() if key in _NESTED_FIELDS or not isinstance(value, dict)}
    keyed += [(key, entry, root / key) for key, entry in rest.items() if key not in general]
    entries = []
    problems += _field_problems(general, root, book)
    for key, entry, spot in keyed:
        problems += _field_problems(entry, spot, book)
        try:
            entries.append((book.specs.model(key), entry))
        except FrxError as error:
            problems.append(spot.problem(str(error), at_key=True))
    if problems:
        raise RulebookError(problems)
    return ArchProfile(path, tuple(entries), general)


def _field_problems(entry: Mapping[str, Any], spot: Spot, book: Rulebook) -> list[Problem]:
    problems = [
        (spot / "limits" / name).problem(mistake, at_key=True)
        for name, value in entry.get("limits", {}).items()
        if (mistake := limit_mistake(book, name, value))
    ]
    families = {*book.architectures, *(capability.family for capability in book.specs.capabilities.values())}
    if (family := entry.get("arch_family", "base").lower()) not in families:
        problems.append((spot / "arch_family").problem(f'unknown family "{family}"{did_you_mean(family, families)}'))
    return problems


def limit_mistake(book: Rulebook, name: str, value: float) -> str | None:
    """Say what is wrong with setting a limit to a value, if anything."""
    limits = book.limits()
    if name not in limits:
        return f'unknown limit "{name}"{did_you_mean(name, limits) or "; `frx rules limits` lists them"}'
    if limits[name].unit == "ratio" and not 0 <= value <= 1:
        return f'limit "{name}" is a ratio from 0 to 1, not {value:g}'
    return None
