"""Read Nsight Compute files, telling their dialect by content and never by extension."""

from __future__ import annotations

import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from frx.device.tools import find_ncu
from frx.errors import FrxError
from frx.rulebook.model import Rulebook
from frx.sources.ncu import report_file, report_suffix
from frx.sources.ncu.aliases import Aliases
from frx.sources.ncu.console import read_console
from frx.sources.ncu.convert import to_profile
from frx.sources.ncu.cursor import Cursor
from frx.sources.ncu.merge import merge_profiles
from frx.sources.ncu.other_tools import other_tools_output
from frx.sources.ncu.profile import Profile
from frx.sources.ncu.sheet import Sheet
from frx.sources.ncu.source_page import read_source_page
from frx.sources.ncu.tall import read_tall
from frx.sources.ncu.wide import read_transposed, read_wide
from frx.sources.parts import Part
from frx.sources.stream import Progress, Stream

log = logging.getLogger(__name__)

_READERS = {
    "tall": read_tall,
    "wide": read_wide,
    "transposed": read_transposed,
    "console": read_console,
    "source": read_source_page,
}
_IMPORT_PAGES = (
    ("--page", "raw", "--print-units", "base", "--print-metric-instances", "details"),
    ("--page", "source", "--print-source", "cuda,sass"),
    ("--page", "source", "--print-source", "sass"),  # for a report without line information
)


def read_profiles(inputs: Sequence[Part], book: Rulebook, progress: Progress | None = None) -> Profile:
    aliases = Aliases(book.facts.values())
    profiles = []
    for part in inputs:
        with part.open(progress) as stream:
            profiles.append(_read_stream(stream, aliases, part.path))
    return merge_profiles(profiles)


def _read_stream(stream: Stream, aliases: Aliases, path: Path) -> Profile:
    suffix = report_suffix(stream.head)
    if not suffix:
        return _read_text(stream, aliases)
    with tempfile.TemporaryDirectory(prefix="frx-") as folder:
        # NVIDIA's readers want a file, and go by its extension.
        if stream.compressed or path.suffix != suffix or not path.is_file():
            path = Path(folder) / f"report{suffix}"
            with path.open("wb") as copy:
                copy.writelines(stream.chunks())
        sheet = Sheet(Path(stream.name).name, aliases)
        if not report_file.read_with_package(path, sheet):
            return _import_with_ncu(path, stream.name, aliases)
    if not sheet.launches:
        raise FrxError(f"{stream.name} is an Nsight Compute report with no kernels; it may be damaged or cut short")
    return to_profile(sheet)


def _read_text(stream: Stream, aliases: Aliases) -> Profile:
    cursor = Cursor(stream)
    sheet = Sheet(Path(stream.name).name, aliases)
    had_header = False
    for start in cursor.starts():
        log.info("%s: reading a %s table", stream.name, start.dialect)
        had_header |= start.dialect in ("tall", "wide")
        sheet.semicolons |= start.delimiter == ";"
        _READERS[start.dialect](start, cursor, sheet)
    if stream.cut_off:
        sheet.note_truncated()
    if not sheet.launches:
        raise cursor.log.failure(stream.name) or _nothing_found(stream, sheet, had_header)
    sheet.notes += cursor.log.notes()
    return to_profile(sheet)


def _nothing_found(stream: Stream, sheet: Sheet, had_header: bool) -> FrxError:
    if any(note.id == "truncated_input" for note in sheet.notes):
        return FrxError(f"{stream.name} is truncated before its first launch; collect or copy it again")
    if had_header:
        return FrxError(f"{stream.name} has ncu's header but no kernels; check the kernel and launch filters")
    if re.search(r"^Address ++Source", stream.head.text, re.MULTILINE):
        return FrxError(f"{stream.name} is ncu's source page as text, whose columns are cut; export it with --csv")
    if description := other_tools_output(stream):
        return FrxError(f"{stream.name} is {description}")
    kind = "is binary data, not" if stream.head.looks_binary else "holds no trace, no CUDA source and no table of"
    return FrxError(
        f"{stream.name} {kind} Nsight Compute output. `frx ncu-command -- PROGRAM` prints a command that writes it"
    )


def _import_with_ncu(path: Path, name: str, aliases: Aliases) -> Profile:
    ncu = find_ncu()
    if not ncu:
        raise FrxError(
            f"{name} is a binary Nsight Compute report. To read it, install frx's report extra (pip install "
            "ncu-report), or put ncu on PATH or in $FRX_NCU, or export it where ncu is: "
            "ncu --import REPORT --csv --page raw > profile.csv"
        )
    profiles: list[Profile] = []
    for page in _IMPORT_PAGES:
        with tempfile.TemporaryFile() as output:
            command = [str(ncu), "--config-file", "off", "--import", str(path.absolute()), "--csv", *page]
            environment = os.environ | {"LC_ALL": "C"}
            subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, check=False
            )
            output.seek(0)
            try:
                profiles.append(_read_text(Stream(name, output, None, None), aliases))
            except FrxError as error:
                if not profiles:
                    reason = str(error).partition("\n")[0].removeprefix(f"{name} ")
                    raise FrxError(
                        f"{name} may be damaged, cut short, or from a newer ncu than {ncu}. Its export {reason}"
                    ) from None
        if profiles[-1].listings:
            break
    return merge_profiles(profiles, quietly=True)
