"""Load the built-in rulebook and lay the user's folders over it."""

from __future__ import annotations

import contextlib
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from frx.errors import FrxError
from frx.paths import cache_folder, data_folder
from frx.rulebook import cache
from frx.rulebook.build import Builder, schema_name
from frx.rulebook.checks import TemplateReader, check_rulebook
from frx.rulebook.document import Document, Problem, RulebookError, read_document
from frx.rulebook.model import Rulebook
from frx.rulebook.schema import SCHEMAS, drop_misfits, schema_problems
from frx.version import __version__

log = logging.getLogger(__name__)


def builtin_folders() -> list[Path]:
    return [data_folder("gpu_specs"), data_folder("rulebooks")]


def yaml_files(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise FrxError(f"the rules folder {folder} does not exist")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".yaml", ".yml") and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise FrxError(f"the rules folder {folder} holds no .yaml file")
    return files


def load_rulebook(folders: Sequence[Path], read_template: TemplateReader) -> Rulebook:
    """The rulebook, or a RulebookError with every mistake that would make it misjudge."""
    kept = None if folders else cache.entry_for([path for one in builtin_folders() for path in yaml_files(one)])
    if kept and (book := cache.load(kept)):
        return book
    book, problems = survey(folders, read_template, trust_stamp=True)
    if problems:
        raise RulebookError(problems)
    if kept:
        cache.store(kept, book)
    return book


def survey(
    folders: Sequence[Path], read_template: TemplateReader, trust_stamp: bool = False
) -> tuple[Rulebook, list[Problem]]:
    """As much of the rulebook as can be built, and all that is wrong with it."""
    problems: list[Problem] = []
    layers = [_read_layer(layer, problems) for layer in (builtin_folders(), *([folder] for folder in folders))]
    # Checking takes longer than a small analysis, so content that has passed once is not checked again.
    stamp = _stamp(layers) if trust_stamp else None
    passed_before = stamp is not None and stamp.exists()
    builder = Builder()
    for documents in layers:
        builder.start_layer()
        for document in documents:
            mistakes = [] if passed_before else schema_problems(document, schema_name(document))
            problems += mistakes
            if not mistakes or drop_misfits(document, schema_name(document)):
                builder.add(document)
    problems += builder.problems
    if not passed_before:
        problems += check_rulebook(builder.book, read_template)
    if stamp and not problems and not passed_before:
        with contextlib.suppress(OSError):
            stamp.touch()
    log.info("loaded %d rules and %d facts", len(builder.book.rules), len(builder.book.facts))
    return builder.book, problems


def _read_layer(folders: Sequence[Path], problems: list[Problem]) -> list[Document]:
    documents = []
    for path in (path for folder in folders for path in yaml_files(folder)):
        try:
            documents.append(read_document(path))
        except RulebookError as error:
            problems += error.problems
    return documents


def _stamp(layers: list[list[Document]]) -> Path | None:
    folder = cache_folder()
    digest = hashlib.sha256(__version__.encode())
    for path in sorted([*SCHEMAS.iterdir(), SCHEMAS.parent / "checks.py"]):
        digest.update(path.read_bytes())
    for documents in layers:
        digest.update("\0".join(["\1", *(document.text for document in documents)]).encode())
    return folder / f"rulebook-ok-{digest.hexdigest()[:32]}" if folder else None
