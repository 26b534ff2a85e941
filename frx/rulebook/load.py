"""Load the built-in rulebook and lay the user's folders over it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

from frx.errors import FrxError
from frx.paths import data_folder
from frx.rulebook import cache
from frx.rulebook.build import Builder, schema_name
from frx.rulebook.checks import TemplateReader, check_rulebook
from frx.rulebook.document import Document, Problem, RulebookError, read_document
from frx.rulebook.layout import SECTIONS, declare, declares_layout
from frx.rulebook.model import Rulebook
from frx.rulebook.schema import drop_misfits, schema_problems, sections_fit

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
    """Return the rulebook, or raise a RulebookError with every mistake that would make it misjudge."""
    entry = cache.entry_for(*_layers(folders))
    book = cache.load(entry) if entry else None
    if book is None:
        book, problems = survey(folders, read_template)
        if problems:
            raise RulebookError(problems)
        if entry:
            cache.store(entry, book)
    log.info("loaded %d rules and %d facts", len(book.rules), len(book.facts))
    return book


def survey(folders: Sequence[Path], read_template: TemplateReader) -> tuple[Rulebook, list[Problem]]:
    """Return as much of the rulebook as can be built, and all that is wrong with it."""
    problems: list[Problem] = []
    builder = Builder()
    layout = builder.book.layout
    for files in _layers(folders):
        builder.start_layer()
        documents = _read_layer(files, problems)
        # Scopes and layers come first, since the schemas of all other documents follow from them.
        for document in filter(declares_layout, documents):
            if sections_fit(document, "book", SECTIONS):
                problems += declare(builder.book, document)
        for document in documents:
            mistakes = schema_problems(document, schema_name(document), layout)
            problems += mistakes
            if not mistakes or drop_misfits(document, schema_name(document), layout):
                builder.add(document)
    return builder.book, [*problems, *builder.problems, *check_rulebook(builder.book, read_template)]


def _layers(folders: Sequence[Path]) -> list[list[Path]]:
    return [[path for folder in builtin_folders() for path in yaml_files(folder)], *map(yaml_files, folders)]


def _read_layer(files: Sequence[Path], problems: list[Problem]) -> list[Document]:
    documents = []
    for path in files:
        try:
            documents.append(read_document(path))
        except RulebookError as error:
            problems += error.problems
    return documents
