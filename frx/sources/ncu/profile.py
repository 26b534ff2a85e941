"""What a reader of kernel profiles observes."""

from __future__ import annotations

from msgspec import Struct, field
from msgspec.structs import replace

from frx.table.table import Column, Note

LAYER = "ncu"


class Launch(Struct, frozen=True):
    id: str
    kernel: str
    process: str = ""
    grid: tuple[int, int, int] | None = None
    block: tuple[int, int, int] | None = None


class SassInstruction(Struct, frozen=True):
    """A SASS instruction, its place in the source if known, and its cells under the listing's header."""

    address: str
    sass: str
    cells: tuple[str, ...]
    file: str | None = None
    line: int | None = None
    text: str | None = None


class Listing(Struct, frozen=True):
    """The instructions of one launch, in address order."""

    launch: int
    header: tuple[str, ...]
    instructions: tuple[SassInstruction, ...]


class Profile(Struct):
    """Columns of scope `launch` follow `launches`. Those of scope `line` follow the listings, end to end."""

    launches: list[Launch]
    columns: dict[str, Column] = field(default_factory=dict)
    listings: list[Listing] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def take_places(self, other: Profile) -> None:
        """Take files and lines from another listing of the same launches."""
        shapes = [[len(listing.instructions) for listing in profile.listings] for profile in (self, other)]
        if shapes[0] != shapes[1]:
            return
        for at, (own, placed) in enumerate(zip(self.listings, other.listings, strict=True)):
            pairs = zip(own.instructions, placed.instructions, strict=True)
            instructions = tuple(replace(item, file=twin.file, line=twin.line, text=twin.text) for item, twin in pairs)
            self.listings[at] = replace(own, instructions=instructions)
        self.columns |= {name: other.columns[name] for name in ("line.file", "line.number", "line.text")}
