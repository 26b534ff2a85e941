"""`convert`."""

from __future__ import annotations

import gzip
import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from frx.api.listener import Listener
from frx.api.options import PathLike
from frx.errors import FrxError
from frx.outputs import binary_output, check_output, protecting_inputs
from frx.render.chrome_trace import ACTIVITIES, SKIPPED_ACTIVITIES, write_chrome_trace
from frx.sources.parts import Part
from frx.sources.runs.formats.nsys import export_sqlite
from frx.sources.runs.kinds import SQLITE_MAGIC, TIMELINE_KINDS, FileKind, kind_of
from frx.sources.runs.reduce import read_trace

_INPUT_SUFFIXES = re.compile(r"(\.(nsys-rep|qdrep|sqlite|json|gz)){1,4}$")
_TRACE_SUFFIXES = (".json", ".gz")
_COMPRESSION = 5


@protecting_inputs()
def convert(
    source: PathLike,
    output: PathLike | None = None,
    *,
    output_dir: PathLike | None = None,
    activities: Collection[str] = ACTIVITIES,
    metadata: bool = True,
    keep_sqlite: bool = False,
    listener: Listener | None = None,
) -> Path:
    """Write Nsight Systems output, or a repaired PyTorch trace, as a trace that Perfetto opens. Return its path."""
    listener = listener or Listener()
    for name in activities:
        if name in SKIPPED_ACTIVITIES:
            listener.say(f"warning: {name} events are not converted")
        elif name not in ACTIVITIES:
            raise FrxError(f"unknown activity type {name!r}; there are {', '.join(ACTIVITIES)}")
    part = Part(Path(source))
    target = _target(part.path, output, output_dir)
    with part.open() as stream:
        stream.require_text()
        kind = kind_of(stream.head)
        is_database = stream.head.data.startswith(SQLITE_MAGIC)
    if kind not in TIMELINE_KINDS:
        raise FrxError(f"{part.path} is neither Nsight Systems output nor a trace")
    if keep_sqlite and kind == FileKind.NSYS and not is_database:
        target.parent.mkdir(parents=True, exist_ok=True)
        database = target.with_name(f"{part.path.stem}.sqlite")
        check_output(database, [".sqlite"])
        part = Part(export_sqlite(part.path, str(part.path), database))
    with listener.reading() as progress, part.open(progress) as stream:
        trace = read_trace(stream, part)
    for note in trace.notes:
        listener.say(f"note: {note.message}")
    with binary_output(target, _TRACE_SUFFIXES) as file:
        packed: Any = gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) if target.suffix == ".gz" else file
        with io.TextIOWrapper(packed, "utf-8", "backslashreplace") as text:
            write_chrome_trace(text, trace, activities, metadata)
    return target


def _target(source: Path, output: PathLike | None, output_dir: PathLike | None) -> Path:
    name = str(output) if output else _INPUT_SUFFIXES.sub("", source.name)
    if not name.endswith(_TRACE_SUFFIXES):
        name += ".json.gz"
    if output:
        return Path(output_dir or ".") / name
    target = Path(output_dir or source.parent) / name
    if target.exists():
        raise FrxError(f"{target} exists; name the output with -o, which overwrites")
    return target
