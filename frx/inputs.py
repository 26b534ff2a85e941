"""Read the inputs of an analysis into one body of evidence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from frx.engine.assemble import assemble
from frx.engine.gpu import Seen, resolve_gpu
from frx.errors import FrxError
from frx.readers import sniff
from frx.readers.kernel_names import same_kernel
from frx.readers.merge import merge_profiles
from frx.readers.ncu.aliases import Aliases
from frx.readers.ncu.read import read_stream
from frx.readers.parts import Part, is_container, parts_of
from frx.readers.profile import Profile
from frx.readers.stream import Progress
from frx.report.evidence import Evidence
from frx.rulebook.gpu_specs import Capability, Model
from frx.rulebook.ncu_metrics import all_chips
from frx.rulebook.setup import Setup
from frx.table.table import Note

if TYPE_CHECKING:
    from frx.static.launch import LaunchSpec
    from frx.static.options import StaticOptions
    from frx.timeline.host import Settings
    from frx.timeline.run import RunReader

SCOPES = ("auto", "run", "steady_state")
DEFAULT_TARGET = "8.6"
_PIECES_DRAWN = 200_000  # about 1.5 MB of a page
_NO_EVIDENCE = ("manifest.json", "summary.json", "workload.log")  # in a bundle of our own
_OUTPUT_OF_FRX = re.compile(r"\.(html|sarif)$|^frx_(summary|llm_|evidence)")  # not read, so it can be written again
_NAMED_AS_A_TRACE = re.compile(r"(?i)(rank|trace|worker|profil).*\.json(\.gz)?$|\.(sqlite|nsys-rep)")


@dataclass(frozen=True)
class RunOptions:
    scope: str = "auto"
    jobs: int | None = None
    cluster: str | None = None
    draws: bool = False  # keep what a timeline is drawn from


def timeline_settings(setup: Setup, scope: str = "auto") -> Settings:
    from frx.timeline.host import Settings

    if scope not in SCOPES:
        raise FrxError(f'the scope must be one of {", ".join(SCOPES)}, not "{scope}"')
    return Settings(setup.book.patterns, dict(resolve_gpu(Seen(), setup).limits), scope)


class _Opened:
    """The inputs, sorted by kind. Readers of other kinds are not even imported."""

    def __init__(self, setup: Setup, options: RunOptions, progress: Progress | None) -> None:
        self._setup, self._options, self._progress = setup, options, progress
        self._aliases = Aliases(setup.book.facts.values())
        self.profiles: list[Profile] = []
        self.code: list[tuple[str, Path, str]] = []
        self.names: dict[str, list[str]] = {"profiles": [], "runs": []}
        self.reader: RunReader | None = None

    def _run_reader(self) -> RunReader:
        from frx.timeline.run import RunReader

        if not self.reader:
            settings = timeline_settings(self._setup, self._options.scope)
            self.reader = RunReader(replace(settings, pieces=_PIECES_DRAWN * self._options.draws))
        return self.reader

    def file(self, path: Path) -> None:
        part = Part(path)
        with part.open(self._progress) as stream:
            kind = sniff.kind_of(stream, path)
            if kind in sniff.OF_A_RUN:
                self._run_reader().take(kind, stream, part)
                self.names["runs"] += [str(path)] * path.is_file()
            elif kind in (sniff.SOURCE, sniff.PTX):
                self.code.append((kind, path, sniff.read_code(stream)))
            else:
                self.profiles.append(read_stream(stream, self._aliases, path))
                self.names["profiles"] += [str(path)] * path.is_file()

    def container(self, path: Path) -> None:
        """A run folder, a folder of ranks, or a zip of either. What is not part of a run is passed over."""
        from frx.readers.traces.manifest import read_manifest

        reader, parts, taken = self._run_reader(), parts_of(path), 0
        for part in (part for part in parts if part.name == "manifest.json"):
            with part.open() as stream:
                manifest = read_manifest("\n".join(stream.lines()), stream.name)
            if manifest:
                reader.take_manifest(manifest)
                taken += 1
        is_ours = bool(taken)
        for part in parts:
            if _OUTPUT_OF_FRX.search(part.name) or (is_ours and (part.name.startswith(_NO_EVIDENCE) or part.is_empty)):
                continue
            try:
                with part.open() as stream:
                    if is_ours and part.name == "host_metrics.csv":
                        reader.take_host_metrics(stream)
                        continue
                    kind = sniff.SUMMARY if part.name == "summary.json" else sniff.kind_of(stream, part.path)
                    if kind == sniff.METADATA:
                        reader.take_metadata(stream)
                    elif kind in sniff.OF_A_RUN:
                        reader.take(kind, stream, part)
                    elif _NAMED_AS_A_TRACE.search(part.name):
                        raise FrxError(f"{stream.name} is no trace")
                    elif part.name.endswith((".csv", ".ncu-rep", ".ncu-repz")) and sniff.is_profile(stream):
                        reader.note("profile_left_out", f"{part.inside} is a kernel profile. Name it too, to join it.")
                    taken += kind in (*sniff.OF_A_RUN, sniff.METADATA)
            except FrxError as error:
                if _NAMED_AS_A_TRACE.search(part.name):
                    reader.failed(str(error))
                    taken += 1
        if not taken:
            kind = "a directory" if path.is_dir() else "a zip or a spreadsheet"
            raise FrxError(f"{path} is {kind} without traces, steps or GPU samples. Give profiles and source as files")
        self.names["runs"].append(str(path))


def gather(
    paths: Sequence[Path],
    setup: Setup,
    progress: Progress | None = None,
    static: StaticOptions | None = None,
    runs: RunOptions | None = None,
) -> Evidence:
    if not paths:
        raise FrxError("there is no input to analyze")
    runs = runs or RunOptions()
    opened = _Opened(setup, runs, progress)
    for path in {path.resolve(): path for path in paths}.values():
        (opened.container if is_container(path) else opened.file)(path)
    profile = merge_profiles(opened.profiles) if opened.profiles else Profile([])
    run = opened.reader.finish(runs.jobs, runs.cluster, progress) if opened.reader else None
    seen = Seen(run.model.name, run.model.cc, run.model.sms) if run else _ptx_target(opened, setup)
    profiles, run_names = (tuple(opened.names[key]) for key in ("profiles", "runs"))
    evidence = Evidence(
        assemble(profile, setup, seen),
        tuple(path.name for path in paths),
        tuple(profile.notes),
        profiles=profiles,
        runs=run_names,
    )
    if opened.code:
        flags = [*(["--gpu-model", setup.model.text] if setup.model else []), *(static.words() if static else [])]
        evidence = _with_code(replace(evidence, flags=tuple(flags)), opened.code, profile, static, setup.model)
    if run:
        from frx.engine.add_run import add_run

        unmatched = add_run(evidence.facts.table, setup.book, run)
        evidence = replace(evidence, workload=run.manifest.command or evidence.workload)
        evidence = replace(evidence, run=run, notes=(*evidence.notes, *run.notes, *unmatched))
    return evidence


def _ptx_target(opened: _Opened, setup: Setup) -> Seen:
    """PTX runs on later GPUs too, so its target counts only if the user names none."""
    targets = (sniff.ptx_target(text) for kind, _, text in opened.code if kind == sniff.PTX and not setup.model)
    return Seen(cc=next((target for target in targets if target in setup.book.specs.capabilities), None))


def _with_code(
    evidence: Evidence,
    code: list[tuple[str, Path, str]],
    profile: Profile,
    options: StaticOptions | None,
    model: Model | None,
) -> Evidence:
    from frx.engine.add_static import add_static
    from frx.static.options import StaticOptions
    from frx.static.read import StaticReader

    facts = evidence.facts
    capability, notes = _target(evidence)
    options = (options or StaticOptions()).for_target(model.suffix if model else "")
    reader = StaticReader(options, capability, lambda kernel: _as_profiled(profile, kernel))
    for kind, path, text in code:
        before = len(reader.kernels)
        (reader.read_ptx if kind == sniff.PTX else reader.read_source)(path, text)
        if len(reader.kernels) == before:
            notes.append(Note("no_kernels", f"{path} defines no kernel (__global__ function)."))
    if not reader.kernels and not profile.launches:
        raise NoKernelsError(notes[-1].message.removesuffix("."))
    reader.check_scalars()
    facts.table.layers |= reader.layers
    rows, unmatched = add_static(facts.table, facts.book, reader.kernels, reader.texts)
    launches = {row: kernel.launch for row, kernel in rows.items() if kernel.launch}
    return replace(
        evidence,
        notes=(*evidence.notes, *notes, *reader.notes, *unmatched),
        launches=launches,
        texts=reader.texts,
        code=tuple(str(path) for _, path, _ in code),
    )


class NoKernelsError(FrxError):
    """The inputs are source files, and none defines a kernel."""


def _target(evidence: Evidence) -> tuple[Capability, list[Note]]:
    """What to compile for. A family stands for its newest chip."""
    gpu, capabilities = evidence.facts.gpus[0], evidence.facts.book.specs.capabilities
    if gpu.cc:
        return capabilities.get(gpu.cc) or Capability(gpu.cc, "base"), []
    family = [capability for capability in capabilities.values() if capability.family == gpu.family]
    chosen = next(reversed([one for one in family if one.chip in all_chips()] or family), capabilities[DEFAULT_TARGET])
    return chosen, [
        Note(
            "assumed_target", f"Code is compiled for sm_{chosen.cc.replace('.', '')}; --gpu-model sets another target."
        )
    ]


def _as_profiled(profile: Profile, kernel: str) -> LaunchSpec | None:
    from frx.static.launch import LaunchSpec

    names = list(dict.fromkeys(launch.kernel for launch in profile.launches))
    fitting = [names[at] for at in same_kernel(kernel, names)]
    launch = next((one for one in reversed(profile.launches) if [one.kernel] == fitting), None)
    return LaunchSpec("the profile", launch.grid, launch.block) if launch else None
