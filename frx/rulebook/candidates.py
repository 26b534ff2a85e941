"""What `frx tune` may try on a training script."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from msgspec import Struct

from frx.errors import did_you_mean
from frx.expr.syntax import Expression
from frx.rulebook.document import Problem, Spot

Setting = bool | int | str
# What the recorder can apply, and the type of each.
SETTINGS: dict[str, type[Setting]] = {
    "num_workers": int,
    "prefetch_factor": int,
    "batch_size": int,
    "pin_memory": bool,
    "persistent_workers": bool,
    "threads": int,
    "cudnn_benchmark": bool,
    "allocator": str,
    "matmul_precision": str,
    "compile": str,
    "autocast": str,
}
NAMES = (
    *(f"now.{setting}" for setting in SETTINGS),
    *("host.cpus", "gpu.cc", "loader.iterable", "loader.batches", "loader.epoch_steps", "trial.steps"),
    *("job.uses_gpu", "job.models", "job.convolutions", "job.compiled", "job.deterministic"),
)


class Candidate(Struct, frozen=True):
    id: str
    setting: str
    values: tuple[Expression | str, ...]  # text for a setting that takes text
    when: Expression | None
    helps: tuple[str, ...]
    safe: bool
    spot: Spot


def candidate_problems(candidate: Candidate, rules: Collection[str]) -> Iterator[Problem]:
    spot = candidate.spot
    for at, value in enumerate(candidate.values):
        if isinstance(value, Expression):
            yield from _unknown_names(value, spot / "values" / at, NAMES)
    if candidate.when:
        yield from _unknown_names(candidate.when, spot / "when", (*NAMES, "value"))
    for at, rule in enumerate(candidate.helps):
        if rule not in rules:
            yield (spot / "helps" / at).problem(f'unknown rule "{rule}"{did_you_mean(rule, rules)}')


def _unknown_names(expression: Expression, spot: Spot, known: Collection[str]) -> Iterator[Problem]:
    for name in expression.names:
        if name not in known:
            yield spot.problem(f'unknown name "{name}"{did_you_mean(name, known)}', name)
