"""The Python interface: `frx.analyze` and `frx.facts`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.inputs import RunOptions, gather
from frx.render.messages import template_names, write_message
from frx.report.build import build_report
from frx.report.evidence import Evidence
from frx.report.model import Report
from frx.rulebook.setup import Options, prepare

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def analyze(
    inputs: Paths,
    *more: PathLike,
    gpu_model: str | None = None,
    arch_profile: PathLike | None = None,
    rules: Paths = (),
    config: PathLike | None = None,
    limits: Mapping[str, float] | None = None,
    kernel: str | None = None,
    scope: str = "auto",
    jobs: int | None = None,
    cluster: str | None = None,
    **code: Any,
) -> Report:
    """Judge one input, or the files of one run. Raises FrxError on bad input.

    For source and PTX, `code` may hold block, grid, scalars, shared_bytes, launch, includes and flags.
    """
    evidence = _evidence(
        [*_paths(inputs), *more], gpu_model, arch_profile, rules, config, limits, RunOptions(scope, jobs, cluster), code
    )
    return build_report(evidence, write_message, kernel)


def facts(
    inputs: Paths,
    *more: PathLike,
    gpu_model: str | None = None,
    arch_profile: PathLike | None = None,
    rules: Paths = (),
    config: PathLike | None = None,
    limits: Mapping[str, float] | None = None,
    scope: str = "auto",
    jobs: int | None = None,
    cluster: str | None = None,
    **code: Any,
) -> pd.DataFrame:
    """Every known fact, one per row: scope, entity, name, value, unit, layer and origin."""
    evidence = _evidence(
        [*_paths(inputs), *more], gpu_model, arch_profile, rules, config, limits, RunOptions(scope, jobs, cluster), code
    )
    return evidence.facts.derive_all().to_frame()


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _evidence(
    inputs: Paths,
    gpu_model: str | None,
    arch_profile: PathLike | None,
    rules: Paths,
    config: PathLike | None,
    limits: Mapping[str, float] | None,
    runs: RunOptions,
    code: Mapping[str, Any],
) -> Evidence:
    profile = None if arch_profile is None else Path(arch_profile)
    options = Options(_paths(rules), None if config is None else Path(config), limits, gpu_model, profile)
    static = None
    if code:
        from frx.static.options import static_options

        static = static_options(**code)
    return gather(_paths(inputs), prepare(options, template_names), static=static, runs=runs)
