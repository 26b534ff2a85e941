"""Read CUDA source and PTX files into static kernels."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from frx.device.nvcc import assemble_with_ptxas
from frx.device.versions import (
    install_advice,
)
from frx.errors import FrxError, did_you_mean
from frx.kernel_names import demangled, function_name, template_arguments
from frx.rulebook.gpu_specs import Capability
from frx.sources.code.compile import Compiled, compile_source
from frx.sources.code.launch import LaunchSpec
from frx.sources.code.launch_file import LAUNCH_FILE, LaunchFile, launch_file_for
from frx.sources.code.observe import StaticKernel, observe
from frx.sources.code.options import StaticOptions
from frx.sources.code.ptx.parse import Module, parse_ptx
from frx.sources.code.ptxas_log import Resources, read_resources
from frx.sources.code.source.device_only import DeviceOnly
from frx.sources.code.source.hints import source_hints
from frx.sources.code.source.kernels import SourceKernel, SourceLaunch, find_kernels, find_launches
from frx.sources.code.source.tree import Source
from frx.table.table import Note

LIBRARY = re.compile(
    r"(^|[/\\])(frx_prelude\.h|__nv_nvrtc\w*\.h)$|site-packages[/\\](nvidia|triton)[/\\]|[/\\]targets[/\\][\w-]+[/\\]include"
    r"|(?i:cuda)[\w.-]*[/\\](v[\d.]+[/\\])?(bin[/\\]\.\.[/\\])?include[/\\]|^/usr/include/"
)


@dataclass
class StaticReader:
    options: StaticOptions
    capability: Capability
    profiled: Callable[[str], LaunchSpec | None]  # how a profile says that a kernel was launched
    kernels: list[StaticKernel] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    layers: set[str] = field(default_factory=set)
    texts: dict[str, str] = field(default_factory=dict)  # of each source file, by the name that places use

    @property
    def _target(self) -> int:
        return int(self.capability.cc.replace(".", ""))

    def read_source(self, path: Path, text: str) -> None:
        options = self.options.compile
        unit = DeviceOnly(Source(str(path), text, options.defines), options.includes)
        self.texts |= {source.name: source.text for source in unit.sources.values()}
        found = [(source, kernel) for source in unit.sources.values() for kernel in find_kernels(source)]
        by_name = {kernel.name: kernel for _, kernel in found}
        launches = [launch for source in unit.sources.values() for launch in find_launches(source, by_name)]
        launch_file = self._launch_file(path, set(by_name))
        wanted = launch_file.settings(path).get("kernel", "") if launch_file else ""
        instances = [
            by_name[one.function].qualified + one.template_arguments for one in launches if one.template_arguments
        ]
        compiled = None
        if found or "__global__" in "".join(self.texts.values()):
            named = [wanted] if "<" in wanted else []
            compiled = compile_source(unit, list(by_name.values()), [*named, *instances], self._target, options)
        self.layers.add("source")
        first = len(self.kernels)
        if compiled:
            self._add_compiled(
                unit, compiled, found, lambda kernel: self._specs(path, launch_file, kernel, launches, unit.macros)
            )
        elif found:
            self._note_no_compiler()
        done = {function_name(kernel.name) for kernel in self.kernels[first:]}
        # With a compiler, a plain kernel that is not in its output was switched off by the preprocessor.
        left = [pair for pair in found if pair[1].name not in done and (pair[1].is_template or not compiled)]
        self.kernels += [self._start(*pair) for pair in left]
        if left and compiled:
            names = ", ".join(kernel.name for _, kernel in left[:3])
            message = f"The template {names} has no instance that compiles, so only its text is judged. "
            message += f"Name one in {LAUNCH_FILE}, as in kernel: {left[0][1].name}<...>."
            message += f" With the instance that was tried, {compiled.given_up}" if compiled.given_up else ""
            # An error in the instance's name, as with a host template's argument, is no fault of the source.
            is_broken = any(
                "is undefined" in line and "__nv_name_map" not in line for line in compiled.given_up.split("\n")
            )
            if self.options.need_compiler or (is_broken and launches):
                raise FrxError(message)
            self.notes.append(Note("template_not_compiled", " ".join(message.split())))
        for launch in launches:
            if launch.spec.block and math.prod(launch.spec.block) > 1024:
                message = (
                    f"{launch.function} cannot be launched as on {launch.spec.origin}: a block may have 1024 threads."
                )
                self.notes.append(Note("impossible_launch", message))

    def _add_compiled(
        self,
        unit: DeviceOnly,
        compiled: Compiled,
        found: Sequence[tuple[Source, SourceKernel]],
        specs: Callable[[str], list[LaunchSpec]],
    ) -> None:
        self.layers.add("ptx")
        self.notes += compiled.notes
        module = parse_ptx(compiled.output.ptx or "", LIBRARY)
        resources = read_resources(compiled.output.log) if compiled.for_target else {}
        self._note_resources(module, resources, f"{compiled.compiler} gave none for sm_{self._target}")
        for function in module.kernels:
            name = demangled(function.name)
            line = next((one.place[1] for one in function.instructions if one.place[0]), 1)
            owners = [(source, kernel) for source, kernel in found if kernel.name == function_name(name)]
            owner = min(owners, key=lambda pair: abs(pair[1].line - line), default=None)  # among overloads
            kernel = self._start(*owner) if owner else StaticKernel(name, unit.main.name, line)
            arguments = owner[1].arguments if owner else ()
            observe(module, function, kernel, arguments, specs(name), resources.get(function.name), self.capability)
            kernel.move_lines(lambda file, line: (_own_name(unit, file), line) if file else None)
            self.kernels.append(kernel)

    def read_ptx(self, path: Path, text: str) -> None:
        module = parse_ptx(text, LIBRARY)
        if module.unfinished:
            self.notes.append(
                Note("truncated_input", f"{path.name} is truncated, inside {demangled(module.unfinished[0])[:80]}.")
            )
        if not module.kernels:
            raise FrxError(
                f"{path} is PTX, but {'ends inside a kernel' if module.unfinished else 'has no kernel (.entry)'}"
            )
        self.layers.add("ptx")
        self.texts[str(path)] = text
        log = assemble_with_ptxas(
            text,
            module.target
            if module.target and module.target[-1] in "af"
            else f"sm_{self._target}{self.options.compile.suffix}",
        )
        resources = read_resources(log or "")
        refusal = re.search(r"(?:fatal|error) *: (.*)", log or "")
        self._note_resources(module, resources, f"ptxas said: {refusal[1][:160]}" if refusal else "ptxas was not found")
        launch_file = self._launch_file(path, {function_name(demangled(function.name)) for function in module.kernels})
        for function in module.kernels:
            kernel = StaticKernel(function.name, str(path), function.line)
            specs = self._specs(path, launch_file, demangled(function.name), [], self.options.compile.defines)
            observe(module, function, kernel, (), specs, resources.get(function.name), self.capability)
            kernel.move_lines(lambda file, line: (file or str(path), line))
            self.kernels.append(kernel)

    def check_scalars(self) -> None:
        known = {name for kernel in self.kernels for name in kernel.scalars}
        for name in self.options.flags.scalars if known else ():
            if name not in known:
                hint = did_you_mean(name, known) or "; in PTX, give its position, as in --arg 3=4096"
                raise FrxError(f'--arg: no kernel has a parameter "{name}"{hint}')

    def _start(self, source: Source, kernel: SourceKernel) -> StaticKernel:
        return StaticKernel(kernel.qualified, source.name, kernel.line, hints=source_hints(source, kernel))

    def _launch_file(self, path: Path, functions: set[str]) -> LaunchFile | None:
        """The one given, or the one beside the file if it is about one of its kernels."""
        given = self.options.launch_file
        if not (file := launch_file_for(path, given)):
            return None
        wanted = function_name(file.settings(path).get("kernel", ""))
        if wanted and wanted not in functions and functions:
            if given:
                hint = did_you_mean(wanted, functions)
                self.notes.append(
                    Note(
                        "launch_file_unused",
                        f'{given.name} is for the kernel "{wanted}", which {path.name} lacks{hint}.',
                    )
                )
            return None
        return file

    def _specs(
        self,
        path: Path,
        file: LaunchFile | None,
        kernel: str,
        launches: Sequence[SourceLaunch],
        macros: Mapping[str, str],
    ) -> list[LaunchSpec]:
        name, specs = function_name(kernel), [self.options.flags]
        if file and function_name(file.settings(path).get("kernel", name)) == name:
            specs.append(file.spec(path, macros, self.options.flags))
        specs += filter(None, [self.profiled(kernel)])
        own = [launch for launch in launches if launch.function == name]
        exact = [
            launch
            for launch in own
            if template_arguments(name + launch.template_arguments) == template_arguments(kernel)
        ]
        return specs + [launch.spec for launch in (exact or own)[-1:]]  # earlier ones tend to be warm-ups

    def _note_resources(self, module: Module, resources: dict[str, Resources], reason: str) -> None:
        if any(function.name not in resources for function in module.kernels):
            self.notes.append(Note("no_resources", f"Registers, spills and occupancy are unknown: {reason}."))

    def _note_no_compiler(self) -> None:
        remedy = f"{install_advice()}, or put nvcc on PATH."
        if self.options.need_compiler:
            raise FrxError(f"there is no CUDA compiler. {remedy}")
        message = "There is no CUDA compiler, so only the text is judged. Registers, spills and sectors are unknown."
        self.notes.append(Note("no_compiler", f"{message} {remedy}"))


def _own_name(unit: DeviceOnly, compiled_name: str) -> str:
    """A compiler makes paths absolute. Places keep the name that the user gave."""
    for key, source in unit.sources.items():
        if Path(compiled_name).resolve() in (Path(source.name).resolve(), Path(key).resolve()):
            return source.name
    return compiled_name
