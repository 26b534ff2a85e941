"""launch.yaml. Its sizes may be expressions over the scalars, the block and the source's macros."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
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


class LaunchError(FrxError):
    """The sizes are well written, but no GPU takes them."""


@dataclass(frozen=True)
class LaunchFile:
    path: Path
    data: Mapping[str, Any]
    root: Spot

    def settings(self, source: Path) -> dict[str, Any]:
        """With the entry of `files` for this source laid over the rest."""
        own = self.data.get("files", {}).get(source.name, {})
        scalars = [layer.get(key, {}) for layer in (self.data, own) for key in ("args", "scalars")]
        return {**self.data, **own, "scalars": {name: value for layer in scalars for name, value in layer.items()}}

    def spot(self, source: Path, key: str) -> Spot:
        is_own = key in self.data.get("files", {}).get(source.name, {})
        return (self.root / "files" / source.name if is_own else self.root) / key

    def spec(self, source: Path, macros: Mapping[str, str], given: LaunchSpec) -> LaunchSpec:
        """What is `given` goes before the file's own values, in expressions too."""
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
        sizes, spot = self.settings(source).get(key), self.spot(source, key)
        if sizes is not None and not _is_plain(sizes):
            is_list = isinstance(sizes, list)
            parts = [(size, spot / at) for at, size in enumerate(sizes)] if is_list else [(sizes, spot)]
            sizes = [self.whole(size, place, values) for size, place in parts]
        try:
            return None if sizes is None else parse_shape(sizes, key)
        except FrxError as error:
            raise LaunchError(str(error)) from None

    def whole(self, source: str | int, spot: Spot, values: Values) -> int:
        value = evaluated(source, spot, values)
        if value is None or value < 0 or value != int(value):
            shown = "unknown" if value is None else f"{value:g}"
            raise LaunchError(str(spot.problem(f"{source} is {shown}, and must be a whole number; ceil() rounds up")))
        return int(value)


def evaluated(source: str | int, spot: Spot, values: Values) -> float | None:
    try:
        return number_of(parse(source), values)
    except ExpressionError as error:
        hint = "; in a YAML list, quote an expression that has a comma" * ("never closed" in str(error))
        raise RulebookError([spot.problem(f"{error}{hint}", error.token)]) from None


def block_values(block: Shape | None) -> dict[str, float | None]:
    sizes = (*block, math.prod(block)) if block else (None,) * 4
    return dict(zip(("block.x", "block.y", "block.z", "block.threads"), sizes, strict=True))


def macro_values(macros: Mapping[str, str]) -> dict[str, float | str]:
    """Numbers where they are plain ones, and else their text."""
    numbers = {name: re.fullmatch(r"\(?(-?\d+(?:\.\d*)?)[uUlLf]*\)?", text.strip()) for name, text in macros.items()}
    return {name: float(found[1]) if found else macros[name] for name, found in numbers.items()}


def _is_plain(sizes: Any) -> bool:
    return all(_PLAIN.fullmatch(str(size)) for size in (sizes if isinstance(sizes, list) else [sizes]))


def launch_file_for(source: Path, given: Path | None) -> LaunchFile | None:
    path = given or source.parent / LAUNCH_FILE
    return read_launch_file(path) if given or path.is_file() else None


def read_launch_file(path: Path) -> LaunchFile:
    document = checked_document(read_document(path), "launch")
    problems = []
    root, data = Spot(document), document.data
    layers = [(root, data), *((root / "files" / name, entry) for name, entry in data.get("files", {}).items())]
    shapes = [(spot / key, key, entry[key]) for spot, entry in layers for key in ("grid", "block") if key in entry]
    swept = enumerate(data.get("params", {}).get("block", ()))
    for spot, key, sizes in (*shapes, *((root / "params" / "block" / at, "shape", sizes) for at, sizes in swept)):
        try:
            if key == "shape" or _is_plain(sizes):
                parse_shape(sizes, key)
        except FrxError as error:
            problems.append(spot.problem(str(error)))
    if problems:
        raise RulebookError(problems)
    return LaunchFile(path, data, root)
