"""A source in one package: the log of a made-up meter of allocations, with a file, a line and bytes on each row."""

from frx.sources.head import Match
from frx.table.observations import Observations, Rows
from frx.table.table import Note


def sniff(head):
    return Match.MAGIC if head.data.startswith(b"METER 1\n") else Match.NO


def read(inputs, context):
    lines = []
    for part in inputs:
        with part.open() as stream:
            lines += list(stream.lines())[1:]
    cells = [line.split(",") for line in lines if line.count(",") == 2]
    values = [{"block.file": file, "block.line": int(line), "block.bytes": int(size)} for file, line, size in cells]
    rows = Rows("block", "meter", labels=[f"{file}:{line}" for file, line, _ in cells], values=values)
    notes = [Note("meter_gaps", "The meter dropped rows.")] if len(cells) < len(lines) else []
    return Observations([rows], layers=frozenset({"meter"}), notes=notes)
