"""NVRTC, through cuda-python. It needs no toolkit, driver or GPU."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

INSTALL = "pip install cuda-bindings nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl"


@dataclass(frozen=True)
class Output:
    """What a compiler made. `ptx` is None if it failed."""

    log: str
    ptx: str | None = None
    cubin: bytes = b""
    lowered: Mapping[str, str] = field(default_factory=dict)  # each name expression's mangled name


@dataclass(frozen=True)
class Nvrtc:
    library: Any
    version: tuple[int, int]
    targets: tuple[int, ...]
    include_folders: tuple[str, ...]

    def compile(
        self, name: str, text: str, headers: Mapping[str, str], options: Sequence[str], names: Sequence[str]
    ) -> Output:
        nvrtc = self.library
        # With a driver present, a cached result comes without the log of ptxas.
        words = [
            *options,
            *(f"-I{folder}" for folder in self.include_folders),
            *["--no-cache"] * (self.version >= (12, 9)),
        ]
        bodies, keys = [_encoded(body) for body in headers.values()], [_encoded(key) for key in headers]
        status, program = nvrtc.nvrtcCreateProgram(_encoded(text), _encoded(name), len(headers), bodies, keys)
        if status:
            return Output(f"NVRTC could not start: {status.name}")
        try:
            for expression in names:
                nvrtc.nvrtcAddNameExpression(program, _encoded(expression))
            (status,) = nvrtc.nvrtcCompileProgram(program, len(words), [_encoded(word) for word in words])
            log = self._fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            if status:
                return Output(log or status.name)
            lowered = {one: nvrtc.nvrtcGetLoweredName(program, _encoded(one))[1].decode() for one in names}
            return Output(
                log,
                self._fetch(program, "PTX").rstrip(b"\0").decode(errors="replace"),
                self._fetch(program, "CUBIN"),
                lowered,
            )
        finally:
            nvrtc.nvrtcDestroyProgram(program)

    def _fetch(self, program: Any, what: str) -> bytes:
        status, size = getattr(self.library, f"nvrtcGet{what}Size")(program)
        buffer = bytearray(0 if status else size)
        if buffer:
            getattr(self.library, f"nvrtcGet{what}")(program, buffer)
        return bytes(buffer)


def _encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")


@cache
def load_nvrtc() -> Nvrtc | None:
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
        _, targets = nvrtc.nvrtcGetSupportedArchs()
    except (ImportError, RuntimeError):
        return None
    return Nvrtc(nvrtc, (major, minor), tuple(targets), _include_folders())


def _include_folders() -> tuple[str, ...]:
    try:
        from cuda.pathfinder import find_nvidia_header_directory

        return tuple(filter(None, map(find_nvidia_header_directory, ("cudart", "cccl"))))
    except (ImportError, RuntimeError):
        return ()
