"""What the user says about how source is compiled and launched."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from frx.errors import FrxError
from frx.sources.code.compile import CompileOptions
from frx.sources.code.launch import LaunchSpec, parse_shape, show_shape

PathLike = str | os.PathLike[str]
GivenShape = str | int | Sequence[int] | None


@dataclass(frozen=True)
class StaticOptions:
    flags: LaunchSpec = field(default_factory=lambda: LaunchSpec("flag"))
    launch_file: Path | None = None
    compile: CompileOptions = field(default_factory=CompileOptions)
    need_compiler: bool = False

    def for_target(self, suffix: str, must_load: bool = False) -> StaticOptions:
        return replace(self, compile=replace(self.compile, suffix=suffix, must_load=must_load))

    def words(self) -> list[str]:
        """As options of the command line."""
        shapes = {"--grid": self.flags.grid, "--block": self.flags.block}
        pairs = [(name, show_shape(shape)) for name, shape in shapes.items() if shape]
        pairs += [("--arg", f"{name}={value:.12g}") for name, value in self.flags.scalars.items()]
        pairs += [("--launch", str(self.launch_file))] * bool(self.launch_file)
        pairs += [("-I", str(folder)) for folder in self.compile.includes]
        pairs += [("-D", f"{name}={value}") for name, value in self.compile.defines.items()]
        pairs += [("--shared-bytes", str(self.flags.shared_bytes))] * (self.flags.shared_bytes is not None)
        pairs += [("--build-flags", " ".join(self.compile.flags))] * bool(self.compile.flags)
        return [word for pair in pairs for word in pair]


def static_options(
    block: GivenShape = None,
    grid: GivenShape = None,
    scalars: Mapping[str, float] | None = None,
    shared_bytes: int | None = None,
    launch: PathLike | None = None,
    includes: Sequence[PathLike] = (),
    flags: Sequence[str] = (),
    need_compiler: bool = False,
) -> StaticOptions:
    """`flags` are a compiler's words; -D and -I among them are understood."""
    for name, value in (scalars or {}).items():
        if not abs(value) < 2**63:
            raise FrxError(f"the scalar {name} must be a finite number that fits 64 bits, not {value}")
    folders, defines, others, words = [Path(folder) for folder in includes], {}, [], iter(flags)
    for word in words:
        if word[:2] not in ("-D", "-I"):
            others.append(word)
        elif word[:2] == "-I":
            folders.append(Path(word[2:] or next(words, "")))
        elif macro := re.fullmatch(r"(\w+(?:\([^)]*\))?)(?:=(.*))?", word[2:] or next(words, "")):
            defines[macro[1]] = "1" if macro[2] is None else macro[2]
        else:
            raise FrxError(f'-D takes NAME or NAME=VALUE, not "{word[2:]}"')
    for folder in folders:
        if not folder.is_dir():
            raise FrxError(f"-I: {folder} is not a folder")
    shapes = [None if given is None else parse_shape(given, what) for given, what in ((grid, "grid"), (block, "block"))]
    spec = LaunchSpec("flag", shapes[0], shapes[1], shared_bytes, scalars or {})
    return StaticOptions(
        spec, None if launch is None else Path(launch), CompileOptions(folders, defines, others), need_compiler
    )
