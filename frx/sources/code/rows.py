"""What was predicted from source or PTX as observations, on the kernels that were profiled or traced if it can be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from frx.kernel_names import function_name, same_kernel
from frx.rulebook.gpu import resolve_gpu
from frx.rulebook.model import Rulebook
from frx.sources.code import NoKernelsError, is_ptx
from frx.sources.code.launch import LaunchSpec
from frx.sources.code.observe import StaticKernel
from frx.sources.code.options import StaticOptions
from frx.sources.code.ptx.memory import Tally
from frx.sources.code.ptx.program import FileLine
from frx.sources.code.reader import StaticReader
from frx.sources.code.target import ptx_target, target_for
from frx.sources.code.text import read_code
from frx.sources.context import Context
from frx.sources.parts import Part
from frx.table.observations import Key, LaunchedKernel, Observations, ReportedGpu, Rows
from frx.table.table import Note, Value

_WALKED = "site."
_HINTED = "site.source_"
_SITE_PLACE = ("site.file", "site.number", "site.text")


@dataclass(frozen=True)
class _CodeFile:
    part: Part
    text: str
    is_ptx: bool


@dataclass(frozen=True)
class _KernelRow:
    key: Key
    name: str
    kernel: StaticKernel


def observe_code(inputs: Sequence[Part], context: Context) -> Observations:
    setup = context.setup
    files = [_code_file(part) for part in inputs]
    gpus = context.gpus or [_gpu_of_ptx(files, context)]
    capability, notes = target_for(resolve_gpu(gpus[0], setup), setup.book.specs)
    options = context.options.code or StaticOptions()
    launched = context.kernels
    suffix = setup.model.suffix if setup.model else ""
    reader = StaticReader(options.for_target(suffix), capability, partial(_as_launched, launched))
    for file in files:
        count = len(reader.kernels)
        if file.is_ptx:
            reader.read_ptx(file.part.path, file.text)
        else:
            reader.read_source(file.part.path, file.text)
        if len(reader.kernels) == count:
            notes.append(Note("no_kernels", f"{file.part.path} defines no kernel (__global__ function)."))
    if not reader.kernels and not launched:
        raise NoKernelsError(notes[-1].message.removesuffix("."))
    reader.check_scalars()
    notes += reader.notes
    joined = _join(launched, reader.kernels, notes)
    alone = _not_joined(reader.kernels, joined)
    if launched and alone:
        notes += _unjoined_notes(context, joined, alone)
    gpu_flag = ["--gpu-model", setup.model.text] if setup.model else []
    return Observations(
        rows=[*_kernel_rows(joined, alone), *_site_rows([*joined, *alone], setup.book, reader.texts)],
        layers=frozenset(reader.layers),
        notes=notes,
        gpus=gpus,
        texts=reader.texts,
        flags=[*gpu_flag, *options.words()],
    )


def _code_file(part: Part) -> _CodeFile:
    with part.open() as stream:
        return _CodeFile(part, read_code(stream), is_ptx(stream.head))


def _gpu_of_ptx(files: Sequence[_CodeFile], context: Context) -> ReportedGpu:
    """PTX runs on later GPUs too, so its target counts only if the user names none."""
    if context.setup.model:
        return ReportedGpu()
    targets = (ptx_target(file.text) for file in files if file.is_ptx)
    return ReportedGpu(cc=next((cc for cc in targets if cc in context.setup.book.specs.capabilities), None))


def _as_launched(launched: Sequence[LaunchedKernel], name: str) -> LaunchSpec | None:
    by_name = {kernel.name: kernel for kernel in launched if kernel.grid or kernel.block}
    fitting = same_kernel(name, list(by_name))
    if len(fitting) != 1:
        return None
    kernel = list(by_name.values())[fitting[0]]
    return LaunchSpec("the profile", kernel.grid, kernel.block)


def _join(launched: Sequence[LaunchedKernel], kernels: Sequence[StaticKernel], notes: list[Note]) -> list[_KernelRow]:
    """Give each launched kernel the one definition that fits it. A template's may serve several."""
    names = [kernel.name for kernel in kernels]
    joined = []
    for one in launched:
        fitting = same_kernel(one.name, names)
        if len(fitting) == 1:
            joined.append(_KernelRow(one.key, one.name, kernels[fitting[0]]))
        elif fitting:
            message = f"{one.name[:80]} fits {len(fitting)} kernels of the source, and is joined to none."
            notes.append(Note("ambiguous_kernel", message))
    return joined


def _not_joined(kernels: Sequence[StaticKernel], joined: Sequence[_KernelRow]) -> list[_KernelRow]:
    taken = {id(row.kernel) for row in joined}
    return [
        _KernelRow(("code", at), kernel.name, kernel) for at, kernel in enumerate(kernels) if id(kernel) not in taken
    ]


def _unjoined_notes(context: Context, joined: Sequence[_KernelRow], alone: Sequence[_KernelRow]) -> Iterator[Note]:
    layers = {layer for observations in context.earlier if observations.kernels for layer in observations.layers}
    if "ncu" in layers and not joined:
        yield Note("no_common_kernel", "The profile and the source have no kernel in common, so each is judged alone.")
    if "trace" in layers:
        names = ", ".join(function_name(row.name)[:60] for row in alone[:3])
        message = f"{len(alone)} kernel(s) are not in the trace, so their share of the run is unknown: {names}."
        yield Note("kernel_not_traced", message)


def _kernel_rows(joined: Sequence[_KernelRow], alone: Sequence[_KernelRow]) -> Iterator[Rows]:
    """A kernel that never ran gets one launch that stands for none."""
    rows = [*joined, *alone]
    names = [row.name for row in rows]
    keys = [row.key for row in rows]
    definitions: list[dict[str, Value]] = [
        {"kernel.file": row.kernel.file, "kernel.line": row.kernel.line, "kernel.traced_only": False} for row in rows
    ]
    for definition, row in zip(definitions[len(joined) :], alone, strict=True):
        definition["kernel.name"] = row.name
    yield Rows("kernel", "source", names, definitions, keys=keys)
    yield Rows("kernel", "ptx", names, [_predictions(row.kernel) for row in rows], keys=keys)
    labels = [f"{row.name} (predicted)" for row in alone]
    yield Rows("launch", "ptx", labels, [{"launch.count": 0}] * len(alone), parents=[row.key for row in alone])


def _predictions(kernel: StaticKernel) -> dict[str, Value]:
    if kernel.launch is None:
        return kernel.values
    return kernel.values | {"ptx.launch": kernel.launch.describe(), "ptx.assumed": kernel.launch.assumed() or None}


def _site_rows(kernels: Sequence[_KernelRow], book: Rulebook, texts: Mapping[str, str]) -> Iterator[Rows]:
    """What was looked for on a line and not seen is zero. What was not looked for is unknown."""
    counted = [name for name, fact in book.facts.items() if fact.scope == "site" and not fact.derive]
    hinted = [name for name in counted if name.startswith(_HINTED)]
    walked = [name for name in counted if name not in hinted and name not in _SITE_PLACE]
    lines = {name: text.split("\n") for name, text in texts.items()}
    for row in kernels:
        kernel = row.kernel
        places = {FileLine(kernel.file, kernel.line), *kernel.walked, *(kernel.hints or ())}
        in_order = sorted(places, key=lambda place: (place.file or "", place.line))
        from_text = []
        from_ptx = []
        for file, line in in_order:
            text = "".join(lines.get(file or "", [])[line - 1 : line]).strip()
            place: dict[str, Value] = {"site.file": file, "site.number": line, "site.text": text or None}
            from_text.append(place | _counts(kernel.hints, file, line, hinted, _HINTED))
            from_ptx.append(_counts(kernel.walked if kernel.launch else None, file, line, walked, _WALKED))
        labels = [f"{row.name} {file}:{line}" for file, line in in_order]
        keys = [(row.key, place) for place in in_order]
        parents = [row.key] * len(keys)
        yield Rows("site", "source", labels, from_text, keys=keys, parents=parents)
        yield Rows("site", "ptx", labels, from_ptx, keys=keys, parents=parents)


def _counts(tally: Tally | None, file: str | None, line: int, names: Sequence[str], prefix: str) -> dict[str, Value]:
    if tally is None:
        return {}
    counts = tally.get(FileLine(file, line), {})
    return {name: counts.get(name.removeprefix(prefix), 0) for name in names}
