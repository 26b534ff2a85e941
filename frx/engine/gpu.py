"""Settle which GPU an input is judged as: from the file, `--gpu-model` and `--arch-profile`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from frx.rulebook.gpu_specs import Capability, Model, Product
from frx.rulebook.model import Rulebook
from frx.rulebook.setup import Setup
from frx.table.table import Note, Value

DEFAULT_FAMILY = "ampere"


@dataclass(frozen=True)
class Seen:
    """What an input says of its GPU."""

    name: str | None = None
    cc: str | None = None
    sms: float | None = None
    clock: float | None = None
    memory_clock: float | None = None
    bus_bits: float | None = None


@dataclass(frozen=True)
class Peak:
    value: float
    source: str


@dataclass(frozen=True)
class Gpu:
    name: str | None
    cc: str | None
    family: str | None
    rulebook: str  # the architecture whose limits apply
    origin: str  # "file", "flag" or "default"
    limits: Mapping[str, float]
    facts: Mapping[str, Value]
    peaks: Mapping[str, Peak] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @property
    def is_nvidia(self) -> bool:
        return not re.search("AMD|Radeon|Instinct", self.name or "")


def resolve_gpu(seen: Seen, setup: Setup) -> Gpu:
    book, flag = setup.book, setup.model
    notes: list[Note] = []
    listed = book.specs.named(seen.name) if seen.name else ()
    seen_cc = seen.cc or (listed[0].cc if listed else None)
    if flag and _contradicts(flag, seen, seen_cc, listed, book):
        said = seen.name or f"compute capability {seen_cc}" + (f" with {seen.sms:g} SMs" if seen.sms else "")
        message = f"--gpu-model {flag.text} contradicts the input, which says {said}. It is judged as {flag.text}."
        notes.append(Note("gpu_mismatch", message))
        seen, seen_cc, listed = Seen(sms=seen.sms), None, ()
        product = _choose(flag.text, flag.products, None, notes)
    elif listed:
        narrowed = tuple(p for p in listed if flag and _is_among(p, flag.products)) or listed
        product = _choose(seen.name or "", narrowed, seen.sms, notes)
    else:
        product = _choose(flag.text, flag.products, seen.sms, notes) if flag else None
    cc = seen_cc or (flag.cc if flag else None)
    capability = book.specs.capabilities.get(cc or "")
    family = capability.family if capability else flag.family if flag and not cc else None
    overrides = setup.arch_profile.overrides(family, cc, product) if setup.arch_profile else None
    family = (overrides and overrides.family) or family
    if not (family or cc):
        said = f'The GPU "{seen.name}" is not known to frx' if seen.name else "The input does not name its GPU"
        message = f"{said}, so Ampere's thresholds are used and no figure that needs a peak is given. Pass --gpu-model."
        notes.append(Note("gpu_unknown", message))
    rulebook = family or ("base" if cc else DEFAULT_FAMILY)
    rulebook = rulebook if rulebook in book.architectures else "base"
    limits = {name: limit.value for name, limit in book.limits(rulebook).items()}
    peaks = _peaks(seen, product and product.with_sms(seen.sms), capability)
    if setup.arch_profile:
        notes += _profile_notes(setup.arch_profile.path.name, overrides.ignored if overrides else None)
        if overrides:
            peaks |= {kind: Peak(value, setup.arch_profile.path.name) for kind, value in overrides.peaks.items()}
            limits |= {name: value for name, value in overrides.limits.items() if not _set_by_flag(book, name)}
    name = (overrides and overrides.display_name) or seen.name or (product.name if product else None)
    facts: dict[str, Value] = {
        "gpu.name": name,
        "gpu.cc": float(cc) if cc else None,
        "gpu.sms": seen.sms or (product.sms if product else None),
        "gpu.warps_per_sm": capability.warps if capability else None,
        "gpu.fp64_ratio": capability.fp64_ratio if capability else _shared_fp64_ratio(book, family),
        "gpu.tensor_cores": product.tensor_cores if product else None,
    }
    facts |= {f"gpu.peak_{kind}": peak.value for kind, peak in peaks.items()}
    origin = "file" if seen_cc else "flag" if flag else "default"
    return Gpu(name, cc, family, rulebook, origin, limits, facts, peaks, tuple(notes))


def _set_by_flag(book: Rulebook, limit: str) -> bool:
    return limit in book.overrides and book.overrides[limit].origin == "--set"


def _is_among(product: Product, products: tuple[Product, ...]) -> bool:
    return product in products or product.whole in products


def _contradicts(flag: Model, seen: Seen, cc: str | None, listed: tuple[Product, ...], book: Rulebook) -> bool:
    if cc and (flag.cc != cc if flag.cc else flag.family != book.specs.family(cc)):
        return True
    if listed or not flag.products:
        return bool(flag.products) and not any(_is_among(product, flag.products) for product in listed)
    return bool(seen.sms) and all(product.sms not in (None, seen.sms) for product in flag.products)


def _choose(name: str, products: tuple[Product, ...], sms: float | None, notes: list[Note]) -> Product | None:
    fitting = [product for product in products if product.sms == sms] or list(products)
    if len(fitting) > 1:
        others = ", ".join(product.name for product in fitting[1:])
        message = f"{name} covers several products. The commonest, {fitting[0].name}, is assumed; others are {others}."
        notes.append(Note("gpu_assumed", message))
    return fitting[0] if fitting else None


def _shared_fp64_ratio(book: Rulebook, family: str | None) -> int | None:
    ratios = {c.fp64_ratio for c in book.specs.capabilities.values() if c.family == family}
    return ratios.pop() if len(ratios) == 1 else None


def _peaks(seen: Seen, product: Product | None, capability: Capability | None) -> dict[str, Peak]:
    peaks = {}
    attributes = "the device attributes in the input"
    if capability and capability.fp32_lanes and seen.sms and seen.clock:
        peaks["fp32"] = Peak(2 * capability.fp32_lanes * seen.sms * seen.clock, attributes)
        if capability.fp64_ratio:
            peaks["fp64"] = Peak(peaks["fp32"].value / capability.fp64_ratio, attributes)
    if product and (not seen.sms or product.sms in (None, seen.sms)):  # else a variant, or a slice of it
        peaks |= {kind: Peak(value, f"gpu_specs, {product.name}") for kind, value in product.peaks.items()}
    if seen.memory_clock and seen.bus_bits:
        # One name is sold with several memory systems, so a clear difference from the table is believed.
        own = Peak(2 * seen.memory_clock * seen.bus_bits / 8, attributes)
        if abs(peaks.setdefault("bandwidth", own).value - own.value) > 0.1 * own.value:
            peaks["bandwidth"] = own
    return peaks


def _profile_notes(name: str, ignored: tuple[str, ...] | None) -> list[Note]:
    if ignored is None:
        return [Note("arch_profile_unused", f"{name} has no entry for this GPU, and changes nothing.")]
    if ignored:
        message = f"{name} sets {', '.join(ignored)}, which no rule reads. `frx rules limits` lists what can be set."
        return [Note("arch_profile_ignored", message)]
    return []
