"""launch.yaml. Its sizes may be expressions over the scalars, the block and the source's macros."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frx.errors import FrxError
from frx.expr.scalar import Values, number_of
from frx.expr.syntax import ExpressionError, parse
from frx.rulebook.document import RulebookError, Spot, read_document
from frx.rulebook.schema import checked_document
from frx.sources.code.launch import LaunchSpec, parse_shape
from frx.sources.code.ptx.machine import Shape

LAUNCH_FILE = "launch.yaml"
_PLAIN = re.compile(r"[-\d\s,x()]*")
_NUMBER = re.compile(r"\(?(-?\d+(?:\.\d*)?)[uUlLf]*\)?")


class LaunchError(FrxError):
    """The sizes are well written, but no GPU takes them."""


@dataclass(frozen=True)
class LaunchFile:
    path: Path
    data: Mapping[str, Any]
    root: Spot

    def settings(self, source: Path) -> dict[str, Any]:
        """Return the settings, with the entry of `files` for this source laid over the rest."""
        own = self._entry(source)
        scalars: dict[str, float] = {}
        for layer in (self.data, own):
            scalars |= layer.get("args", {}) | layer.get("scalars", {})
        return {**self.data, **own, "scalars": scalars}

    def spot(self, source: Path, key: str) -> Spot:
        """Return where a setting for this source is written."""
        if key in self._entry(source):
            return self.root / "files" / source.name / key
        return self.root / key

    def spec(self, source: Path, macros: Mapping[str, str], given: LaunchSpec) -> LaunchSpec:
        """Return the launch of this source. What is `given` goes before the file's own values, in expressions too."""
        settings = self.settings(source)
        values = {**macro_values(macros), **settings["scalars"], **given.scalars}
        block = given.block or self.shape(source, "block", values)
        values |= block_values(block)
        shared = given.shared_bytes
        if shared is None and "shared_bytes" in settings:
            shared = self.whole(settings["shared_bytes"], self.spot(source, "shared_bytes"), values)
        grid = given.grid or self.shape(source, "grid", values)
        return LaunchSpec(self.path.name, grid, block, shared, {**settings["scalars"], **given.scalars})

    def shape(self, source: Path, key: str, values: Values) -> Shape | None:
        sizes = self.settings(source).get(key)
        if sizes is None:
            return None
        if not _is_plain(sizes):
            spot = self.spot(source, key)
            if isinstance(sizes, list):
                sizes = [self.whole(size, spot / at, values) for at, size in enumerate(sizes)]
            else:
                sizes = [self.whole(sizes, spot, values)]
        try:
            return parse_shape(sizes, key)
        except FrxError as error:
            raise LaunchError(str(error)) from None

    def whole(self, expression: str | int, spot: Spot, values: Values) -> int:
        """Evaluate an expression that must give a whole number."""
        value = evaluated(expression, spot, values)
        if value is None or value < 0 or not float(value).is_integer():
            shown = "unknown" if value is None else f"{value:g}"
            message = f"{expression} is {shown}, and must be a whole number; ceil() rounds up"
            raise LaunchError(str(spot.problem(message)))
        return int(value)

    def _entry(self, source: Path) -> Mapping[str, Any]:
        entry: Mapping[str, Any] = self.data.get("files", {}).get(source.name, {})
        return entry


def evaluated(expression: str | int, spot: Spot, values: Values) -> float | None:
    try:
        return number_of(parse(expression), values)
    except ExpressionError as error:
        message = str(error)
        if "never closed" in message:
            message += "; in a YAML list, quote an expression that has a comma"
        raise RulebookError([spot.problem(message, error.token)]) from None


def block_values(block: Shape | None) -> dict[str, float | None]:
    sizes = (*block, math.prod(block)) if block else (None,) * 4
    return dict(zip(("block.x", "block.y", "block.z", "block.threads"), sizes, strict=True))


def macro_values(macros: Mapping[str, str]) -> dict[str, float | str]:
    """Return each macro as a number if it is a plain one, and else as its text."""
    numbers = {name: _NUMBER.fullmatch(text.strip()) for name, text in macros.items()}
    return {name: float(found[1]) if found else macros[name] for name, found in numbers.items()}


def _is_plain(sizes: Any) -> bool:
    """Return whether the sizes are numbers, with no expression among them."""
    return all(_PLAIN.fullmatch(str(size)) for size in (sizes if isinstance(sizes, list) else [sizes]))


def launch_file_for(source: Path, given: Path | None) -> LaunchFile | None:
    path = given or source.parent / LAUNCH_FILE
    return read_launch_file(path) if given or path.is_file() else None


def read_launch_file(path: Path) -> LaunchFile:
    document = checked_document(read_document(path), "launch")
    file = LaunchFile(path, document.data, Spot(document))
    problems = []
    for spot, what, sizes in _plain_shapes(file):
        try:
            parse_shape(sizes, what)
        except FrxError as error:
            problems.append(spot.problem(str(error)))
    if problems:
        raise RulebookError(problems)
    return file


def _plain_shapes(file: LaunchFile) -> Iterator[tuple[Spot, str, Any]]:
    """Yield the place, the kind and the sizes of each shape that can be checked without a source."""
    layers = [(file.root, file.data)]
    layers += [(file.root / "files" / name, entry) for name, entry in file.data.get("files", {}).items()]
    for spot, entry in layers:
        for key in ("grid", "block"):
            if key in entry and _is_plain(entry[key]):
                yield spot / key, key, entry[key]
    for at, sizes in enumerate(file.data.get("params", {}).get("block", ())):
        yield file.root / "params" / "block" / at, "shape", sizes
