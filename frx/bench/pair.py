"""Two source files: choose their runner, build them, and time or profile them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from frx.bench.child import Device, run_job, worker_command
from frx.bench.job import Job
from frx.bench.kernels import kernel_bench
from frx.bench.prepare import buffers_of, bytes_stated, compile_kernel, kernels_in, read_unit
from frx.bench.programs import program_bench
from frx.bench.result import Bench, Contender
from frx.bench.sampling import Plan
from frx.bench.target import GpuTarget
from frx.collect.build import build_program
from frx.collect.ncu_command import Filters
from frx.collect.ncu_run import profile_fully
from frx.errors import FrxError, did_you_mean
from frx.kernel_names import function_name
from frx.rulebook.document import RulebookError
from frx.sources.code.launch_file import LaunchFile, launch_file_for
from frx.sources.code.options import StaticOptions


class UnrunnableError(FrxError):
    """Nothing says how to run these sources."""


class SourcePair:
    """Everything is compiled on creation, so that it shows mistakes without a GPU too."""

    def __init__(
        self,
        sources: Sequence[Path],
        options: StaticOptions,
        target: GpuTarget,
        folder: Path,
        labels: Sequence[str] = (),
    ) -> None:
        self._target = target
        self._folder = folder
        options = target.fitted(options)
        first, second = labels or map(str, sources)
        self._labels = (first, second)
        self._job: Job | None = None
        if files := _launch_files(sources, options):
            both = [
                compile_kernel(source, file, options, target.cc) for source, file in zip(sources, files, strict=True)
            ]
            buffers = buffers_of(both[0], target.gpu.limits)
            self._bytes = bytes_stated(both[0])
            self._job = Job(tuple(kernel.launchable(str(kernel.source), buffers) for kernel in both), buffers, None)
        else:
            flags = ["-DBUILD_EXECUTABLE", *options.compile.nvcc_words()]
            architecture = target.cc + options.compile.suffix
            self._programs = [
                build_program(source, folder / f"program{at}", architecture, flags, bool(target.device))
                for at, source in enumerate(sources)
            ]

    def untimed(self) -> Bench:
        return Bench("kernels" if self._job else "programs", Contender(self._labels[0]), Contender(self._labels[1]))

    def bench(self, device: Device, plan: Plan) -> Bench:
        gpu = self._target.gpu
        if self._job:
            outcome = run_job(replace(self._job, plan=plan))
            return kernel_bench(self._labels, outcome, 1, gpu, plan.confidence, self._bytes)
        bench = replace(self.untimed(), gpu=gpu.name, start_up_s=device.start_up_s)
        return program_bench(bench, self._programs, plan, gpu.limits)

    def profile(self, at: int, filters: Filters, echo: Callable[[str], None]) -> Path:
        if self._job:
            kernel = self._job.kernels[at]
            command = worker_command(replace(self._job, kernels=(kernel,)), self._folder)
            filters = replace(filters, kernel_name=function_name(kernel.symbol), launch_skip=None, launch_count=1)
        else:
            command = [str(self._programs[at])]
        output = self._folder / str(at) / f"the profile of {Path(self._labels[at]).name}"
        output.parent.mkdir()
        return profile_fully(self._target.setup, filters, command, output, echo)


def _launch_files(sources: Sequence[Path], options: StaticOptions) -> list[LaunchFile] | None:
    """Return None for whole programs. A second source without a launch file of its own shares the first's."""
    units = [read_unit(source, options) for source in sources]
    lack_main = [str(unit.main.name) for unit in units if not re.search(r"\bmain\s*\(", unit.main.text)]
    first, second = (launch_file_for(source, options.launch_file) for source in sources)
    if first and not lack_main and not options.launch_file:
        wanted = function_name(first.settings(sources[0]).get("kernel", ""))
        is_about_it = not wanted or wanted in (kernel.name for kernel in kernels_in(units[0]))
        first = first if is_about_it and "buffers" in first.data else None
    if not first and lack_main:
        raise UnrunnableError(
            f"{lack_main[0]} has no main(), so frx needs a launch.yaml to run its kernel. Put one beside "
            f"{sources[0].name} or give --launch, with grid, block, scalars, buffers and outputs"
        )
    if first and second and second.data.get("buffers", first.data.get("buffers")) != first.data.get("buffers"):
        raise FrxError(f"{first.path} and {second.path} have different buffers; give one for both with --launch")
    if first:
        _check_names(first, sources)
    return [first, second or first] if first else None


def _check_names(file: LaunchFile, sources: Sequence[Path]) -> None:
    """A misspelt name under `files` would silently lose what differs for that source."""
    for name in file.data.get("files", ()):
        if not any((path.parent / name).is_file() for path in (*sources, file.path)):
            hint = did_you_mean(name, [source.name for source in sources])
            raise RulebookError([(file.root / "files" / name).problem(f'there is no file "{name}"{hint}', at_key=True)])
