"""Read CUDA source and PTX files into static kernels."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from frx.device.nvcc import assemble_with_ptxas
from frx.device.versions import install_advice
from frx.errors import FrxError, did_you_mean
from frx.kernel_names import demangled, function_name, template_arguments
from frx.rulebook.gpu_specs import Capability
from frx.sources.code.compile import Compiled, compile_source
from frx.sources.code.compile_log import reports_undefined_name
from frx.sources.code.launch import MOST_THREADS, LaunchSpec
from frx.sources.code.launch_file import LAUNCH_FILE, LaunchFile, launch_file_for
from frx.sources.code.observe import StaticKernel, observe
from frx.sources.code.options import StaticOptions
from frx.sources.code.ptx.parse import parse_ptx
from frx.sources.code.ptx.program import FileLine, Module
from frx.sources.code.ptxas_log import Resources, read_resources
from frx.sources.code.source.device_only import DeviceOnly
from frx.sources.code.source.hints import source_hints
from frx.sources.code.source.kernels import SourceKernel, SourceLaunch, find_kernels, find_launches
from frx.sources.code.source.tree import SourceFile
from frx.table.table import Note

# The paths of files that are not the user's.
LIBRARY = re.compile(
    r"(^|[/\\])(frx_prelude\.h|__nv_nvrtc\w*\.h)$"
    r"|site-packages[/\\](nvidia|triton)[/\\]"
    r"|[/\\]targets[/\\][\w-]+[/\\]include"
    r"|(?i:cuda)[\w.-]{0,255}+[/\\](v[\d.]{1,255}+[/\\])?(bin[/\\]\.\.[/\\])?include[/\\]"
    r"|^/usr/include/"
)


class _Definition(NamedTuple):
    source: SourceFile
    kernel: SourceKernel

    def judged_as_text(self) -> StaticKernel:
        hints = source_hints(self.source, self.kernel)
        return StaticKernel(self.kernel.qualified, self.source.name, self.kernel.line, hints=hints)


@dataclass(frozen=True)
class _LaunchOrigins:
    """What a file, and the launch file that goes with it, say of how its kernels are launched."""

    path: Path
    launch_file: LaunchFile | None
    macros: Mapping[str, str]
    launches: Sequence[SourceLaunch] = ()

    @property
    def named_kernel(self) -> str:
        return self.launch_file.settings(self.path).get("kernel", "") if self.launch_file else ""

    def from_launch_file(self, kernel: str, flags: LaunchSpec) -> LaunchSpec | None:
        name = function_name(kernel)
        if not self.launch_file or function_name(self.named_kernel or name) != name:
            return None
        return self.launch_file.spec(self.path, self.macros, flags)

    def from_source(self, kernel: str) -> LaunchSpec | None:
        """Return the last launch, since earlier ones tend to be warm-ups. One of this very instance goes first."""
        name = function_name(kernel)
        own = [launch for launch in self.launches if launch.function == name]
        instance = template_arguments(kernel)
        exact = [launch for launch in own if template_arguments(name + launch.template_arguments) == instance]
        return (exact or own)[-1].spec if own else None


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
        unit = DeviceOnly(SourceFile(str(path), text, self.options.compile.defines), self.options.compile.includes)
        sources = unit.sources.values()
        self.layers.add("source")
        self.texts |= {source.name: source.text for source in sources}
        definitions = [_Definition(source, kernel) for source in sources for kernel in find_kernels(source)]
        by_name = {definition.kernel.name: definition.kernel for definition in definitions}
        launches = [launch for source in sources for launch in find_launches(source, by_name)]
        origins = _LaunchOrigins(path, self._launch_file(path, set(by_name)), unit.macros, launches)
        if compiled := self._compile(unit, by_name, origins):
            kernels = self._compiled_kernels(unit, compiled, definitions, origins)
            done = {function_name(kernel.name) for kernel in kernels}
            # A plain kernel that is not in the compiler's output was switched off by the preprocessor.
            uncompiled = [one for one in definitions if one.kernel.is_template and one.kernel.name not in done]
            self.kernels += kernels
            if uncompiled:
                self._note_uncompiled_templates(uncompiled, compiled.given_up, is_launched=bool(launches))
        else:
            uncompiled = definitions
            if uncompiled:
                self._note_no_compiler()
        self.kernels += [definition.judged_as_text() for definition in uncompiled]
        self._note_impossible_launches(launches)

    def read_ptx(self, path: Path, text: str) -> None:
        module = parse_ptx(text, LIBRARY)
        if module.unfinished:
            message = f"{path.name} is truncated, inside {demangled(module.unfinished)[:80]}."
            self.notes.append(Note("truncated_input", message))
        if not module.kernels:
            problem = "ends inside a kernel" if module.unfinished else "has no kernel (.entry)"
            raise FrxError(f"{path} is PTX, but {problem}")
        self.layers.add("ptx")
        self.texts[str(path)] = text
        resources = self._assemble(module, text)
        launch_file = self._launch_file(path, {function_name(demangled(function.name)) for function in module.kernels})
        origins = _LaunchOrigins(path, launch_file, self.options.compile.defines)
        for function in module.kernels:
            kernel = StaticKernel(function.name, str(path), function.line)
            specs = self._specs(demangled(function.name), origins)
            observe(module, function, kernel, (), specs, resources.get(function.name), self.capability)
            kernel.move_lines(lambda place: FileLine(place.file or str(path), place.line))
            self.kernels.append(kernel)

    def check_scalars(self) -> None:
        """Refuse an --arg that fits no kernel."""
        known = {name for kernel in self.kernels for name in kernel.scalars}
        if not known:
            return
        for name in self.options.flags.scalars:
            if name not in known:
                hint = did_you_mean(name, known) or "; in PTX, give its position, as in --arg 3=4096"
                raise FrxError(f'--arg: no kernel has a parameter "{name}"{hint}')

    def _compile(
        self, unit: DeviceOnly, kernels: Mapping[str, SourceKernel], origins: _LaunchOrigins
    ) -> Compiled | None:
        if not kernels and not any("__global__" in text for text in self.texts.values()):
            return None
        instances = [origins.named_kernel] if "<" in origins.named_kernel else []
        for launch in origins.launches:
            if launch.template_arguments:
                instances.append(kernels[launch.function].qualified + launch.template_arguments)
        return compile_source(unit, list(kernels.values()), instances, self._target, self.options.compile)

    def _compiled_kernels(
        self, unit: DeviceOnly, compiled: Compiled, definitions: Sequence[_Definition], origins: _LaunchOrigins
    ) -> list[StaticKernel]:
        self.layers.add("ptx")
        self.notes += compiled.notes
        module = parse_ptx(compiled.output.ptx or "", LIBRARY)
        resources = read_resources(compiled.output.log) if compiled.for_target else {}
        self._note_missing_resources(module, resources, f"{compiled.compiler} gave none for sm_{self._target}")
        kernels = []
        for function in module.kernels:
            name = demangled(function.name)
            line = next((one.place.line for one in function.instructions if one.place.file), 1)
            overloads = [one for one in definitions if one.kernel.name == function_name(name)]
            definition = min(overloads, key=lambda one: abs(one.kernel.line - line), default=None)
            kernel = definition.judged_as_text() if definition else StaticKernel(name, unit.main.name, line)
            arguments = definition.kernel.arguments if definition else ()
            specs = self._specs(name, origins)
            observe(module, function, kernel, arguments, specs, resources.get(function.name), self.capability)
            kernel.move_lines(partial(_users_place, unit, kernel))
            kernels.append(kernel)
        return kernels

    def _assemble(self, module: Module, text: str) -> dict[str, Resources]:
        if module.target and module.target.endswith(("a", "f")):  # such PTX fits no other target
            target = module.target
        else:
            target = f"sm_{self._target}{self.options.compile.suffix}"
        log = assemble_with_ptxas(text, target) or ""
        resources = read_resources(log)
        refusal = re.search(r"(?:fatal|error) *: (.*)", log)
        reason = f"ptxas said: {refusal[1][:160]}" if refusal else "ptxas was not found"
        self._note_missing_resources(module, resources, reason)
        return resources

    def _launch_file(self, path: Path, functions: set[str]) -> LaunchFile | None:
        """Return the launch file that was given or lies beside the code, unless it is about another kernel."""
        given = self.options.launch_file
        file = launch_file_for(path, given)
        if not file:
            return None
        wanted = function_name(file.settings(path).get("kernel", ""))
        if not wanted or not functions or wanted in functions:
            return file
        if given:
            hint = did_you_mean(wanted, functions)
            message = f'{given.name} is for the kernel "{wanted}", which {path.name} lacks{hint}.'
            self.notes.append(Note("launch_file_unused", message))
        return None

    def _specs(self, kernel: str, origins: _LaunchOrigins) -> list[LaunchSpec]:
        """Return what is said of a kernel's launch, the strongest origin first."""
        flags = self.options.flags
        specs = [flags, origins.from_launch_file(kernel, flags), self.profiled(kernel), origins.from_source(kernel)]
        return [spec for spec in specs if spec]

    def _note_missing_resources(self, module: Module, resources: dict[str, Resources], reason: str) -> None:
        if any(function.name not in resources for function in module.kernels):
            self.notes.append(Note("no_resources", f"Registers, spills and occupancy are unknown: {reason}."))

    def _note_uncompiled_templates(self, templates: Sequence[_Definition], error: str, is_launched: bool) -> None:
        names = [template.kernel.name for template in templates[:3]]
        message = f"The template {', '.join(names)} has no instance that compiles, so only its text is judged. "
        message += f"Name one in {LAUNCH_FILE}, as in kernel: {names[0]}<...>."
        if error:
            message += f" With the instance that was tried, {error}"
        if self.options.need_compiler or (is_launched and reports_undefined_name(error)):
            raise FrxError(message)
        self.notes.append(Note("template_not_compiled", " ".join(message.split())))

    def _note_no_compiler(self) -> None:
        remedy = f"{install_advice()}, or put nvcc on PATH."
        if self.options.need_compiler:
            raise FrxError(f"there is no CUDA compiler. {remedy}")
        message = "There is no CUDA compiler, so only the text is judged. Registers, spills and sectors are unknown."
        self.notes.append(Note("no_compiler", f"{message} {remedy}"))

    def _note_impossible_launches(self, launches: Sequence[SourceLaunch]) -> None:
        for launch in launches:
            if launch.spec.block and math.prod(launch.spec.block) > MOST_THREADS:
                problem = f"{launch.function} cannot be launched as on {launch.spec.origin}"
                self.notes.append(Note("impossible_launch", f"{problem}: a block may have {MOST_THREADS} threads."))


def _users_place(unit: DeviceOnly, kernel: StaticKernel, place: FileLine) -> FileLine:
    """Return a place under the name that the user gave, since a compiler makes paths absolute.

    What has no place in the source goes to the kernel's own line.
    """
    if not place.file:
        return FileLine(kernel.file, kernel.line)
    compiled = Path(place.file).resolve()
    for key, source in unit.sources.items():
        if compiled in (Path(source.name).resolve(), Path(key).resolve()):
            return FileLine(source.name, place.line)
    return place
