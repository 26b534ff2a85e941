"""The source page as CSV: SASS alone, or SASS under the CUDA lines that it came from."""

from __future__ import annotations

import re
from itertools import chain

from msgspec.structs import replace

from frx.errors import FrxError
from frx.sources.ncu.cursor import Cursor, TableStart, split_row
from frx.sources.ncu.profile import SassInstruction
from frx.sources.ncu.sheet import Sheet

_ADDRESS = re.compile(r"(0x)?[0-9a-fA-F]{1,16}")
# Source text may hold any quotes, and the carriage return of a Windows file, which ends the row early.
_CUDA_LINE = re.compile(r'"([0-9]{1,9})","(.*?)(?:","-","-",.*)?')
_TOOLKIT_HEADER = re.compile(r"[/\\]include[/\\]")


def read_source_page(start: TableStart, cursor: Cursor, sheet: Sheet) -> None:
    page = _Page(sheet)
    for line in chain([start.line], cursor.lines):
        cells = split_row(line, start.delimiter)
        cut = cursor.stream.ends_mid_line and (line.count('"') % 2 or len(cells) < page.width)
        if cut and line.startswith('"'):
            sheet.note_truncated()
        elif page.has_lines and (cuda := _CUDA_LINE.fullmatch(line)):
            page.place = (int(cuda[1]), cuda[2].replace('""', '"').strip())
        elif not page.take(cells) and line is not start.line and cursor.ends_table(line):
            break
    page.end_launch()
    if page.only_cuda and not sheet.launches:
        raise FrxError(
            f"{sheet.name} is a source page without SASS or counters; export it with --print-source cuda,sass"
        )


class _Page:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.width = 0
        self.only_cuda = False
        self._kernel = ""
        self._file: str | None = None
        self._files: set[str | None] = set()
        self._header: list[str] = []
        self._address_at = self._sass_at = 0
        self._counters: list[int] = []
        self._titles: list[str] = []
        self.place: tuple[int | None, str | None] = (None, None)
        self._found: dict[int, tuple[SassInstruction, list[str]]] = {}

    @property
    def has_lines(self) -> bool:
        return self._header[:1] == ["Line No"]

    def take(self, cells: list[str]) -> bool:
        """Take a row, and return whether it belongs to a source page."""
        title, value = [*cells, "", ""][:2]
        if title in ("File Path", "File Name") and not any(cells[2:]):
            self._file = value
            self._header = []
        elif title in ("Kernel Name", "Function Name") and not any(cells[2:]):
            if title == "Kernel Name":
                self._file = None
            # A launch has one block per source file, so a file that comes round again starts the next one.
            if value != self._kernel or self._file in self._files:
                self.end_launch()
            self._kernel = value
            self._files.add(self._file)
        elif "Source" in cells and "Address" in cells:
            self._take_header(cells)
        elif cells[:2] == ["Line No", "Source"]:
            self.only_cuda = True
        elif not self._header or len(cells) < self.width:
            return False
        elif _ADDRESS.fullmatch(cells[self._address_at]):
            self._instruction(cells)
        elif self.has_lines and title.removesuffix(".0").isdecimal():
            self.place = (int(title.removesuffix(".0")[:9]), value.strip())  # its figures are sums of the rows below
        else:
            return False
        return True

    def _take_header(self, cells: list[str]) -> None:
        self._header = cells
        self.width = len(cells)
        self._address_at = cells.index("Address")
        self._sass_at = max(at for at, name in enumerate(cells) if name == "Source")
        self._counters = [at for at, name in enumerate(cells) if name not in ("Line No", "Source", "Address")]
        self._titles = [cells[at] for at in self._counters]
        self.place = (None, None)

    def _instruction(self, cells: list[str]) -> None:
        address = int(cells[self._address_at], 16)
        # Inlined code is listed under each file on its call path. The user's own line is the one to keep.
        if address in self._found and not _TOOLKIT_HEADER.search(self._found[address][0].file or ""):
            return
        line, text = self.place
        instruction = SassInstruction(
            cells[self._address_at],
            cells[self._sass_at].strip(),
            tuple(cells[at] for at in self._counters),
            self._file if line else None,
            line,
            text,
        )
        self._found[address] = (instruction, self._titles)

    def end_launch(self) -> None:
        if self._found:
            listed = [self._found[address] for address in sorted(self._found)]
            headers = dict.fromkeys(tuple(titles) for _, titles in listed)
            header = list(dict.fromkeys(title for titles in headers for title in titles))
            row = self._sheet.add_launch({"Kernel Name": self._kernel})
            self._sheet.add_listing(row, header, [_under(header, *entry) for entry in listed])
        self._found = {}
        self._files = set()


def _under(header: list[str], instruction: SassInstruction, titles: list[str]) -> SassInstruction:
    """Return an instruction whose cells, which follow `titles`, follow `header` instead."""
    if titles == header and len(instruction.cells) == len(header):
        return instruction
    by_title = dict(zip(titles, instruction.cells, strict=False))
    return replace(instruction, cells=tuple(by_title.get(title, "-") for title in header))
