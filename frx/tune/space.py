"""The variants of a kernel that launch.yaml's `params` allow, each compiled and judged without a GPU."""

from __future__ import annotations

import hashlib
import itertools
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from frx.bench.prepare import CompiledKernel, compile_kernel, read_unit
from frx.bench.target import GpuTarget
from frx.errors import FrxError
from frx.kernel_names import demangled
from frx.render.messages import write_message
from frx.report.build import build_report
from frx.report.evidence import gather
from frx.rulebook.document import RulebookError
from frx.sources.code.compile import CompileError
from frx.sources.code.launch import parse_shape, show_shape
from frx.sources.code.launch_file import LaunchError, LaunchFile, block_values, evaluated, macro_values
from frx.sources.code.options import StaticOptions
from frx.sources.code.source.device_only import DeviceOnly
from frx.sources.context import ReadOptions

Variant = Mapping[str, Any]  # only what differs from the baseline
BLOCK, REGISTERS, OPTIONS = "block", "max_registers", "options"
_MOST_VARIANTS, _MOST_COMBINATIONS = 1000, 200_000
_FACTS = {"registers": "ptx.registers", "spill_bytes": "ptx.spill_stores", "occupancy": "ptx.occupancy"}


@dataclass(frozen=True)
class Prediction:
    dropped: str | None = None
    findings: list[str] = field(default_factory=list)
    waste: float = 0.0
    measures: dict[str, float | None] = field(default_factory=dict)
    identity: str = ""  # equal for variants that give the same code and launch


class Space:
    def __init__(self, source: Path, file: LaunchFile, options: StaticOptions, target: GpuTarget) -> None:
        self.source, self.file, self._target = source, file, target
        self._params = file.data.get("params") or {}
        if not self._params:
            raise FrxError(f"{file.path} has no params to sweep; add some, as in params: {{block: [128, 256, 512]}}")
        self.unit, macros = read_unit(source, options), self._params.get("macros", {})
        for name in macros:
            _check_macro(name, self.unit, file, source)
        undefined = {name: str(values[0]) for name, values in macros.items() if name not in self.unit.macros}
        compiling = replace(options.compile, defines={**undefined, **options.compile.defines})
        self._options = replace(options, compile=compiling, launch_file=file.path, need_compiler=True)
        self._macros = {**self.unit.macros, **compiling.defines}
        self.baseline = self.compiled({})

    def options(self, variant: Variant) -> StaticOptions:
        base, flags = self._options.compile, self._options.flags
        words = [*base.flags, *shlex.split(variant.get(OPTIONS, ""))]
        words += [f"--maxrregcount={variant[REGISTERS]}"] if REGISTERS in variant else []
        compiling = replace(base, defines={**base.defines, **self.macros_of(variant)}, flags=words)
        block = parse_shape(variant[BLOCK], BLOCK) if BLOCK in variant else flags.block
        return replace(self._options, compile=compiling, flags=replace(flags, block=block))

    def key(self, variant: Variant) -> list[Any]:
        return [dict(variant), *self._options.words()]

    def macros_of(self, variant: Variant) -> dict[str, str]:
        return {name: str(value) for name, value in variant.items() if name in self._params.get("macros", {})}

    def compiled(self, variant: Variant) -> CompiledKernel:
        return compile_kernel(self.source, self.file, self._target.fitted(self.options(variant)), self._target.cc)

    def variants(self) -> list[Variant]:
        params, block = self._params, self.baseline.launch.block
        axes = {BLOCK: [show_shape(parse_shape(one, "shape")) for one in params.get(BLOCK, ())]}
        axes |= {**params.get("macros", {}), REGISTERS: params.get(REGISTERS, []), OPTIONS: params.get(OPTIONS, [])}
        axes = {name: list(dict.fromkeys(values)) for name, values in axes.items() if values}
        for at, text in enumerate(params.get(OPTIONS, ())):
            try:
                shlex.split(text)
            except ValueError as error:
                raise RulebookError([(self.file.root / "params" / OPTIONS / at).problem(str(error).lower())]) from None
        usual = {**self._macros, BLOCK: block and show_shape(block), REGISTERS: None, OPTIONS: ""}
        if self.block_is_computed:  # a swept block then differs from what another macro would give
            del usual[BLOCK]
        count, found = math.prod(map(len, axes.values())), list[Variant]()
        for values in itertools.product(*axes.values()) if count <= _MOST_COMBINATIONS else ():
            variant = {name: v for name, v in zip(axes, values, strict=True) if str(v) != str(usual.get(name))}
            found += [variant] if variant and self._is_allowed(variant) else []
        if count > _MOST_COMBINATIONS or len(found) > _MOST_VARIANTS:
            raise FrxError(
                f"the params give {len(found) or count:,} variants, and {_MOST_VARIANTS:,} is the most; sweep fewer"
            )
        return found

    @property
    def block_is_computed(self) -> bool:
        return any(name in str(self.file.settings(self.source).get(BLOCK)) for name in self._params.get("macros", ()))

    def _is_allowed(self, variant: Variant) -> bool:
        macros = {**self._macros, **self.macros_of(variant)}
        values: dict[str, Any] = {**macro_values(macros), **self.baseline.launch.scalars}
        try:
            block = parse_shape(variant[BLOCK], "shape") if BLOCK in variant else None
            block = block or self._options.flags.block or self.file.shape(self.source, BLOCK, values)
        except LaunchError:
            block = None  # it is dropped later, with the reason
        values |= block_values(block) | {REGISTERS: variant.get(REGISTERS), OPTIONS: variant.get(OPTIONS, "")}
        restrictions = enumerate(self.file.data.get("restrictions", ()))
        return all(evaluated(text, self.file.root / "restrictions" / at, values) != 0 for at, text in restrictions)

    def predict(self, variant: Variant) -> Prediction:
        try:
            kernel = self.compiled(variant)
            evidence = gather([self.source], self._target.setup, ReadOptions(code=self.options(variant)))
        except RulebookError:
            raise
        except CompileError as error:
            return Prediction(f"it does not compile: {next(iter(str(error).splitlines()[1:]), '')}")
        except FrxError as error:
            return Prediction(str(error))
        report = build_report(evidence, write_message, None)
        at = next(at for at, one in enumerate(report.kernels) if one.name == demangled(kernel.function.name))
        facts: Any = {
            key: evidence.facts.value(name, "launch", report.kernels[at].launch_index) for key, name in _FACTS.items()
        }
        if facts["occupancy"] == 0:
            return Prediction("it cannot launch: a block needs more registers or shared memory than an SM has")
        causes = [one for one in report.findings if one.kernel_index == at and one.kind == "cause"]
        same = (re.sub(r"\.maxnreg \d+\s", "", kernel.ptx), facts, kernel.launch, variant.get(OPTIONS))
        identity = hashlib.sha256(repr(same).encode()).hexdigest()
        return Prediction(None, [one.rule for one in causes], sum(one.score or 0 for one in causes), facts, identity)


def definitions(unit: DeviceOnly, name: str) -> Iterator[tuple[str, int, str]]:
    """File, line and text."""
    for source in unit.sources.values():
        for number, line in enumerate(source.text.split("\n"), 1):
            if re.match(rf"\s*#\s*define\s+{name}\b|.*\b(constexpr|const)\s+[\w\s,=]*\b{name}\s*=[^=]", line):
                yield source.name, number, line.rstrip("\r")


def _check_macro(name: str, unit: DeviceOnly, file: LaunchFile, source: Path) -> None:
    """Or every variant would be the same code, and one might win by chance."""
    text, problem = "\n".join(one.text for one in unit.sources.values()), None
    if name in (BLOCK, REGISTERS, OPTIONS):
        problem = f"a macro cannot be called {name}"
    elif not re.search(rf"\b{name}\b", text + file.settings(source).get("kernel", "")):
        problem = f"{source.name} never uses {name}"
    elif not re.search(rf"#\s*(ifndef\s+|if\s*!\s*defined[\s(]*){name}\b", text):
        for path, line, _ in definitions(unit, name):
            problem = (
                f"{path}:{line} sets {name} itself, so -D cannot. Write #ifndef {name}, #define {name} ..., #endif"
            )
    if problem:
        raise RulebookError([(file.root / "params" / "macros" / name).problem(problem, at_key=True)])
