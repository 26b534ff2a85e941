"""Read the inputs of an analysis into one body of evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from frx.engine.assemble import assemble
from frx.errors import FrxError
from frx.readers import sniff
from frx.readers.kernel_names import same_kernel
from frx.readers.merge import merge_profiles
from frx.readers.ncu.aliases import Aliases
from frx.readers.ncu.read import read_stream
from frx.readers.profile import Profile
from frx.readers.stream import Progress, open_stream
from frx.report.build import Evidence
from frx.rulebook.gpu_specs import Capability
from frx.rulebook.setup import Setup
from frx.table.table import Note

if TYPE_CHECKING:
    from frx.static.launch import LaunchSpec
    from frx.static.options import StaticOptions

_DEFAULT_TARGET = "8.6"


@dataclass
class _Opened:
    profiles: list[Profile] = field(default_factory=list)
    profile_names: list[str] = field(default_factory=list)
    code: list[tuple[str, Path, str]] = field(default_factory=list)


def gather(
    paths: Sequence[Path], setup: Setup, progress: Progress | None = None, static: StaticOptions | None = None
) -> Evidence:
    if not paths:
        raise FrxError("there is no input to analyze")
    opened, aliases = _Opened(), Aliases(setup.book.facts.values())
    for path in {path.resolve(): path for path in paths}.values():
        with open_stream(path, progress) as stream:
            if (kind := sniff.kind_of(stream, path)) == sniff.NCU:
                opened.profiles.append(read_stream(stream, aliases, path))
                opened.profile_names += [str(path)] * path.is_file()
            else:
                opened.code.append((kind, path, sniff.read_code(stream)))
    profile = merge_profiles(opened.profiles) if opened.profiles else Profile([])
    evidence = Evidence(
        assemble(profile, setup, _ptx_target(opened)),
        tuple(path.name for path in paths),
        tuple(profile.notes),
        profiles=tuple(opened.profile_names),
    )
    if not opened.code:
        return evidence
    flags = [*(["--gpu-model", setup.model.text] if setup.model else []), *(static.words() if static else [])]
    return _with_code(replace(evidence, flags=tuple(flags)), opened.code, profile, static)


def _ptx_target(opened: _Opened) -> str | None:
    targets = (sniff.ptx_target(text) for kind, _, text in opened.code if kind == sniff.PTX)
    return next(filter(None, targets), None)


def _with_code(
    evidence: Evidence, code: list[tuple[str, Path, str]], profile: Profile, options: StaticOptions | None
) -> Evidence:
    from frx.engine.add_static import add_static
    from frx.static.options import StaticOptions
    from frx.static.read import StaticReader

    facts = evidence.facts
    capability, notes = _target(evidence)
    reader = StaticReader(options or StaticOptions(), capability, lambda kernel: _as_profiled(profile, kernel))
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
    chosen = next(reversed([one for one in family if one.chip] or family), capabilities[_DEFAULT_TARGET])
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
