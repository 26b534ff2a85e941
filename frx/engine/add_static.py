"""Add what was predicted from source or PTX to a fact table, on the profiled kernels that it belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from frx.readers.kernel_names import same_kernel
from frx.rulebook.model import Rulebook
from frx.static.observe import StaticKernel
from frx.table.table import Column, FactTable, Note, Value, blank

_PTX_SITE, _SOURCE_SITE = "site.", "site.source_"
_FROM_TEXT = (_SOURCE_SITE, "kernel.", "site.file", "site.number", "site.text")


def add_static(
    table: FactTable, book: Rulebook, kernels: Sequence[StaticKernel], texts: Mapping[str, str]
) -> tuple[dict[int, StaticKernel], list[Note]]:
    """A kernel that was not profiled gets one launch that stands for none. Returns the kernels by their row."""
    profiled = list(table.entities.get("kernel", ()))
    rows, notes, unprofiled = _matched(profiled, kernels)
    rows |= {len(profiled) + at: kernel for at, kernel in enumerate(unprofiled)}
    table.grow("kernel", [kernel.name for kernel in unprofiled], [0] * len(unprofiled))
    table.grow(
        "launch", [f"{kernel.name} (predicted)" for kernel in unprofiled], range(len(profiled), table.size("kernel"))
    )
    unknown = Column("launch", blank(table.size("launch"), "count"), "count", "ptx", ("not launched",))
    table.columns.setdefault("launch.count", unknown).values[table.size("launch") - len(unprofiled) :] = 0
    names = table.entities["kernel"]
    _set_columns(table, book, [{"kernel.name": name} | _kernel_values(rows.get(row)) for row, name in enumerate(names)])
    lines = {name: text.split("\n") for name, text in texts.items()}
    sites = [(row, site) for row, kernel in rows.items() for site in _sites(book, kernel, lines)]
    entities = [f"{names[row]} {site['site.file']}:{site['site.number']}" for row, site in sites]
    table.add_scope("site", entities, [row for row, _ in sites])
    _set_columns(table, book, [site for _, site in sites])
    return rows, notes


def _kernel_values(kernel: StaticKernel | None) -> dict[str, Value]:
    return {**kernel.values, "kernel.file": kernel.file, "kernel.line": kernel.line} if kernel else {}


def _sites(book: Rulebook, kernel: StaticKernel, lines: Mapping[str, list[str]]) -> Iterator[dict[str, Value]]:
    """What was looked for on a line and not seen is zero. What was not looked for is unknown."""
    counted = [name for name, fact in book.facts.items() if fact.scope == "site" and not fact.derive]
    places = {(kernel.file, kernel.line), *kernel.walked, *(kernel.hints or ())}
    for file, line in sorted(places, key=lambda place: (place[0] or "", place[1])):
        values: dict[str, Value] = {}
        for name in counted:
            from_text = name.startswith(_SOURCE_SITE)
            if (tally := kernel.hints if from_text else kernel.walked if kernel.launch else None) is not None:
                values[name] = tally.get((file, line), {}).get(
                    name.removeprefix(_SOURCE_SITE if from_text else _PTX_SITE), 0
                )
        text = "".join(lines.get(file or "", [])[line - 1 : line]).strip()
        yield values | {"site.file": file, "site.number": line, "site.text": text or None}


def _set_columns(table: FactTable, book: Rulebook, rows: Sequence[Mapping[str, Value]]) -> None:
    kinds = {name: (fact.scope, fact.unit) for name, fact in book.facts.items()}
    for layer, from_text in (("source", True), ("ptx", False)):
        table.set_rows(
            [{n: v for n, v in row.items() if n.startswith(_FROM_TEXT) == from_text} for row in rows], kinds, layer
        )


def _matched(
    profiled: Sequence[str], kernels: Sequence[StaticKernel]
) -> tuple[dict[int, StaticKernel], list[Note], list[StaticKernel]]:
    rows, notes = {}, []
    for row, name in enumerate(profiled):
        fitting = [kernels[at] for at in same_kernel(name, [kernel.name for kernel in kernels])]
        if len(fitting) == 1:
            rows[row] = fitting[0]
        elif fitting:
            notes.append(
                Note(
                    "ambiguous_kernel", f"{name[:80]} fits {len(fitting)} kernels of the source, and is joined to none."
                )
            )
    if profiled and kernels and not rows:
        notes.append(
            Note("no_common_kernel", "The profile and the source have no kernel in common, so each is judged alone.")
        )
    joined = {id(kernel) for kernel in rows.values()}
    return rows, notes, [kernel for kernel in kernels if id(kernel) not in joined]
