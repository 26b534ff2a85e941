"""Fit an ncu command to the installed ncu and to the GPU, and keep it from hanging or running without end."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from frx.collect.ncu_command import Filters, ncu_options
from frx.device.ncu import InstalledNcu, installed_ncu
from frx.device.nvml import Nvml
from frx.rulebook.gpu_specs import Model
from frx.rulebook.ncu_metrics import MetricRequest, all_chips, preset_facts, request, target_chips
from frx.rulebook.setup import Setup

_READS_CONFIG_FILES = (2023, 1)


@dataclass(frozen=True)
class NcuPlan:
    options: list[str]
    request: MetricRequest
    chips: tuple[str, ...]
    notes: tuple[str, ...]  # what the user should know before it runs


def plan_profile(setup: Setup, preset: str, filters: Filters, program: Path | None) -> NcuPlan:
    """Return ncu's options for a preset. Without an ncu to ask, they leave out what an older one would fail on."""
    facts = preset_facts(setup.book, preset)
    models = [setup.model] if setup.model else _local_gpus(setup)
    chips = tuple(dict.fromkeys(chip for model in models for chip in target_chips(setup.book, model))) or all_chips()
    ncu = installed_ncu(program)
    notes = filters.default_notes()
    wanted = request(setup.book, facts, chips).for_release(ncu.release if ncu else ())
    if ncu:
        own_chips = _own_chips(setup, models)
        supported = [chip for chip in own_chips or chips if chip in ncu.chips()]
        if own_chips and len(supported) < len(own_chips):
            unknown = ", ".join(chip for chip in own_chips if chip not in supported)
            notes.append(f"ncu {ncu.version} does not know this GPU's chip ({unknown}); install a version that does")
        if supported and (known := ncu.counters_on(supported)):
            wanted = wanted.with_counters(known)
    return NcuPlan([*own_settings_off(ncu), *ncu_options(wanted, filters)], wanted, chips, tuple(notes))


def own_settings_off(ncu: InstalledNcu | None) -> list[str]:
    """Return the options that keep a config.ncu-cfg from changing the run."""
    return [] if ncu and ncu.release < _READS_CONFIG_FILES else ["--config-file", "off"]


def _own_chips(setup: Setup, models: list[Model]) -> list[str]:
    capabilities = (setup.book.specs.capabilities.get(model.cc or "") for model in models)
    return list(dict.fromkeys(one.chip for one in capabilities if one and one.chip))


def _local_gpus(setup: Setup) -> list[Model]:
    """Return the GPUs that the workload will see, as far as NVML and the specs know them."""
    specs = setup.book.specs
    nvml = Nvml()
    models = []
    cards, _ = nvml.visible(os.environ)
    for card in cards:
        products = specs.named(card.name or "")
        cc = nvml.capability(card) or (products[0].cc if products else None)
        models.append(Model(card.name or "", specs.family(cc or "") or "", cc))
    nvml.close()
    return models
