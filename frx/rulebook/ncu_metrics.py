"""Which ncu metrics exist on which chip, and which of them a set of facts asks for."""

from __future__ import annotations

import gzip
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from frx.errors import FrxError, did_you_mean
from frx.paths import data_folder
from frx.rulebook.gpu_specs import Model
from frx.rulebook.model import Fact, Rulebook

FULL = "full"
EVERY_PRESET = "core"  # facts tagged so are part of each preset

# The release that brought each name that is no hardware counter, if after 2024.1. ncu of that age cannot list such
# names, and while an unknown counter only reads n/a, an unknown name without a suffix ends the run.
RECENT_NAMES: dict[str, tuple[int, ...]] = {"sass__inst_executed_register_spilling": (2025, 1)}
# These are asked for only by name: the integrated ones have no DRAM counters, which all other GPUs should get.
_NOT_ASSUMED = ("ga10b", "gb10b", "gb20b", "gb110")

_SUFFIX = re.compile(
    r"pct|ratio|max_rate|(sum|avg|min|max)(\.(per_second|per_cycle_(active|elapsed)|"
    r"peak_sustained(_(active|elapsed)(\.per_second)?)?|pct_of_peak_sustained_(active|elapsed)))?"
)
# These are not hardware counters, and take no suffix.
_PLAIN = re.compile(r"(launch|device|derived|sass|profiler)__|memory_|(thread_)?inst_executed|\w+__(pcsamp|maximum)_")


class MetricRequest(Struct, frozen=True):
    """What to ask ncu for."""

    metrics: tuple[str, ...]
    sections: tuple[str, ...]
    instances: bool

    def with_counters(self, known: Collection[str]) -> MetricRequest:
        """Return it without the hardware counters that an ncu does not list."""
        kept = (metric for metric in self.metrics if _PLAIN.match(metric) or metric.partition(".")[0] in known)
        return replace(self, metrics=tuple(kept))

    def for_release(self, release: tuple[int, ...] = ()) -> MetricRequest:
        """Return it without the names that came after a release of ncu; by default, after any."""
        return replace(self, metrics=tuple(one for one in self.metrics if RECENT_NAMES.get(one, ()) <= release))


@cache
def _table() -> tuple[list[str], str]:
    """Return the chips, and a line for each metric: its name, and a string with a 1 for each chip that has it."""
    text = gzip.decompress((data_folder("gpu_specs") / "ncu_metrics.txt.gz").read_bytes()).decode()
    return text[: text.index("\n")].split(), text


@cache
def _flags_of(base: str) -> str:
    """Look a metric up in the text. A report asks for a few of its thousands, which a dict would all split."""
    chips, text = _table()
    key = f"\n{base} "
    start = text.find(key)
    return "" if start < 0 else text[start + len(key) : start + len(key) + len(chips)]


def all_chips() -> tuple[str, ...]:
    """Return the chips that a command must work on when the GPU is not known."""
    return tuple(chip for chip in _table()[0] if chip not in _NOT_ASSUMED)


def chips_with(metric: str) -> set[str]:
    chips, _ = _table()
    if metric.startswith("device__attribute_"):  # ncu lists these only with a GPU present
        return set(chips)
    base, _, suffix = metric.partition(".")
    has_right_suffix = not suffix if _PLAIN.match(base) else _SUFFIX.fullmatch(suffix)
    if not has_right_suffix:
        return set()
    return {chip for chip, flag in zip(chips, _flags_of(base), strict=False) if flag == "1"}


def metric_hint(metric: str) -> str:
    base = metric.partition(".")[0]
    if _flags_of(base):
        return "; check its suffix, such as .sum or .avg.pct_of_peak_sustained_elapsed"
    lines = _table()[1].splitlines()[1:]
    return did_you_mean(base, [line.partition(" ")[0] for line in lines if line[:3] == base[:3]])


def target_chips(book: Rulebook, model: Model | None) -> tuple[str, ...]:
    """Return the chips on which a command must work. For a GPU whose chip is not listed, that is all of them."""
    if model and model.cc:
        capability = book.specs.capabilities.get(model.cc)
        chips: Sequence[str | None] = [capability.chip] if capability else []
    else:
        chips = book.architectures[model.family].chips if model and model.family in book.architectures else []
    return tuple(chip for chip in _table()[0] if chip in chips) or all_chips()


def metric_for(fact: Fact, chips: Iterable[str]) -> str | None:
    return next((metric for metric in fact.ncu.metrics if chips_with(metric) >= set(chips)), None)


def preset_facts(book: Rulebook, preset: str) -> list[str]:
    choices = [name for name in book.presets if name != EVERY_PRESET]
    if preset not in choices:
        raise FrxError(f'unknown preset "{preset}"; choose one of {", ".join(choices)}')
    return [name for name, fact in book.facts.items() if preset == FULL or {preset, EVERY_PRESET} & {*fact.ncu.presets}]


def request(book: Rulebook, facts: Iterable[str], chips: Sequence[str]) -> MetricRequest:
    metrics: set[str] = set()
    sections = set()
    instances = False
    for fact in (book.facts[name] for name in facts):
        if not fact.ncu.collectable:
            continue
        if fact.ncu.section:
            sections.add(fact.ncu.section)
        elif existing := [metric for metric in fact.ncu.metrics if chips_with(metric) >= set(chips)]:
            metrics.update(existing)  # an older ncu may know only one of the names
            instances |= bool(fact.ncu.instances)
    return MetricRequest(tuple(sorted(metrics)), tuple(sorted(sections)), instances)


def recipe(book: Rulebook, names: Iterable[str]) -> list[str]:
    """Return the fewest facts to collect so that `names` are known: each itself, or its first formula's."""
    found: dict[str, None] = {}
    pending = list(names)
    for name in pending:
        fact = book.facts.get(name)
        if fact and name not in found:
            found[name] = None
            if not fact.ncu.collectable:
                ways = (way for way in fact.derive if "line" not in book.scopes_of(way.names))
                pending.extend(next((way.names for way in ways), ()))
            if fact.scope == "device":
                pending.extend(other for other in book.facts if other.startswith("device."))
    return list(found)
