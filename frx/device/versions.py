"""Which CUDA the driver supports, and whether the installed packages fit it.

Within one major version, a driver loads what any compiler made. It refuses code and calls of a later major version.
"""

from __future__ import annotations

import ctypes
import importlib.metadata
import os
import re
from functools import cache
from pathlib import Path

from frx.device.tools import run_tool

Version = tuple[int, int]
OLDEST_CUDA = 12
_PACKAGES = {
    12: "'cuda-bindings>=12.9,<13' nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-nvcc-cu12 "
    "nvidia-cuda-cccl-cu12",
    13: "cuda-bindings nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl",
}


@cache
def driver_version() -> Version | None:
    """Return the newest CUDA that the driver supports. This starts no context."""
    library = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
    version = ctypes.c_int()
    try:
        status = ctypes.CDLL(library).cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError):
        return None
    if status or not version.value:
        return None
    return version.value // 1000, version.value % 1000 // 10


def _driver_major() -> int | None:
    version = driver_version()
    return version[0] if version else None


def show_version(version: Version) -> str:
    major, minor = version
    return f"{major}.{minor}"


def package_version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def bindings_version() -> Version | None:
    return _parsed(r"(\d+)\.(\d+)", package_version("cuda-bindings") or "")


@cache
def nvcc_version(nvcc: Path) -> Version | None:
    return _parsed(r"release (\d+)\.(\d+)", run_tool([nvcc, "--version"]).output)


def _parsed(pattern: str, text: str) -> Version | None:
    found = re.search(pattern, text)
    return (int(found[1]), int(found[2])) if found else None


def install_advice() -> str:
    """Return how to get the packages that fit this machine's driver."""
    supported = _driver_major()
    major = OLDEST_CUDA if supported and supported <= OLDEST_CUDA else max(_PACKAGES)
    return f"Install frx's cuda{major} extra (pip install {_PACKAGES[major]})"


def mismatch(part: str, version: Version | None) -> str | None:
    """Return why the driver refuses a part of this version, or None if it does not."""
    driver = driver_version()
    if not driver or not version or version[0] <= driver[0]:
        return None
    return f"{part} {show_version(version)} is too new for the driver, which supports CUDA {show_version(driver)}"


def remedy_for_mismatch(is_toolkit: bool = False) -> str:
    major = _driver_major() or OLDEST_CUDA
    if major < OLDEST_CUDA:
        return f"Update the driver to one for CUDA {OLDEST_CUDA} or later"
    if is_toolkit:
        return f"Put the nvcc of a CUDA {major} toolkit on PATH or in $FRX_NVCC, or update the driver"
    return f"{install_advice()}, or update the driver"
