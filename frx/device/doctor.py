"""Check each optional part of the machine: what is there, what works without it, and how to mend it."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.metadata
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from frx.device.nvrtc import INSTALL, load_nvrtc
from frx.device.tools import find_ncu, find_toolkit_program, why_no_ncu

_DRIVER_PARAMETERS = Path("/proc/driver/nvidia/params")
_PROCESS_STATUS = Path("/proc/self/status")
_CAP_SYS_ADMIN = 1 << 21
_SAVED_FILES = "saved profiles are analyzed all the same"


@dataclass(frozen=True)
class Part:
    name: str
    present: bool | None  # None: it cannot be told, or does not apply
    detail: str
    without: str = ""
    remedy: str = ""


def examine(permission_remedy: str) -> list[Part]:
    return [
        _ncu(),
        _driver(),
        _permission(permission_remedy),
        _nvrtc(),
        _nvcc(),
        _nvml(),
        _report_reader(),
        _torch(),
        _wsl(),
    ]


def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _ncu() -> Part:
    remedy = (
        "Install Nsight Compute (in the CUDA toolkit, or conda-forge's nsight-compute); put it on PATH or in $FRX_NCU."
    )
    without = f"no live profiling; {_SAVED_FILES}"
    if not (ncu := find_ncu()):
        return Part("ncu", False, why_no_ncu(), without, remedy)
    try:
        done = subprocess.run(
            [ncu, "--version"], capture_output=True, text=True, errors="replace", timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Part("ncu", False, f"{ncu} does not run: {error}", without, remedy)
    version = re.search(r"Version (\S+)", done.stdout)
    if done.returncode or not version:
        return Part("ncu", False, f"{ncu} --version gave no version (status {done.returncode})", without, remedy)
    return Part("ncu", True, f"{version[1]} at {ncu}")


def _driver() -> Part:
    version = ctypes.c_int()
    with contextlib.suppress(OSError, AttributeError):
        library = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        if library.cuDriverGetVersion(ctypes.byref(version)) == 0:
            return Part("driver", True, f"supports CUDA {version.value // 1000}.{version.value % 1000 // 10}")
    remedy = "Install NVIDIA's driver. In a container, pass --gpus all; under WSL2, install it on the Windows side."
    return Part(
        "driver", False, "the CUDA driver library cannot be loaded", f"no kernel can run here; {_SAVED_FILES}", remedy
    )


def _permission(remedy: str) -> Part:
    name = "counter permission"
    restricted = re.search(r"RmProfilingAdminOnly: *(\d)", _read(_DRIVER_PARAMETERS))
    if not restricted:
        return Part(
            name,
            None,
            "cannot be told, since no Linux driver states it",
            remedy=f"If ncu says ERR_NVGPUCTRPERM: {remedy}",
        )
    if restricted[1] == "0":
        return Part(name, True, "counters are open to all users")
    capabilities = re.search(r"CapEff:\s*([0-9a-f]+)", _read(_PROCESS_STATUS))
    if capabilities and int(capabilities[1], 16) & _CAP_SYS_ADMIN:
        return Part(name, True, "counters need CAP_SYS_ADMIN, which this process has")
    return Part(
        name, False, "counters are for administrators only", f"ncu stops with ERR_NVGPUCTRPERM; {_SAVED_FILES}", remedy
    )


def _nvrtc() -> Part:
    if nvrtc := load_nvrtc():
        headers = "" if nvrtc.include_folders else "; without the CUDA headers, so cuda_fp16.h and mma.h need nvcc"
        return Part("NVRTC", True, f"{nvrtc.version[0]}.{nvrtc.version[1]}{headers}")
    return Part("NVRTC", False, "not found", ".cu files are compiled by nvcc, or else judged by their text", INSTALL)


def _nvcc() -> Part:
    if nvcc := find_toolkit_program("nvcc"):
        return Part("nvcc", True, str(nvcc))
    without = "no whole programs are built; NVRTC compiles the kernels of most files"
    return Part("nvcc", False, "not found", without, "Install the CUDA toolkit; put nvcc on PATH or in $FRX_NVCC.")


def _nvml() -> Part:
    without = f"no GPU health readings; {_SAVED_FILES}"
    try:
        import pynvml
    except ImportError:
        return Part("NVML", False, "pynvml is not installed", without, "pip install nvidia-ml-py")
    try:
        pynvml.nvmlInit()
        try:
            return Part(
                "NVML", True, f"driver {pynvml.nvmlSystemGetDriverVersion()}, {pynvml.nvmlDeviceGetCount()} GPU(s)"
            )
        finally:
            pynvml.nvmlShutdown()
    except (pynvml.NVMLError, UnicodeDecodeError) as error:
        return Part("NVML", False, str(error), without, "It comes with the driver. After a driver update, reboot.")


def _report_reader() -> Part:
    if version := _version("ncu-report"):
        return Part("ncu-report", True, version)
    return Part(
        "ncu-report",
        False,
        "not installed",
        ".ncu-rep files are read through ncu, if it is there",
        "pip install ncu-report",
    )


def _torch() -> Part:
    if version := _version("torch"):
        return Part("torch", True, version)
    return Part(
        "torch", False, "not installed", "everything works; only a PyTorch workload needs it", "pip install torch"
    )


def _wsl() -> Part:
    if "microsoft" not in platform.release().lower():
        return Part("WSL2", None, "not under WSL2")
    remedy = "Use a Windows driver of 525 or later, and allow GPU performance counters in the NVIDIA Control Panel."
    return Part("WSL2", None, "running under WSL2", "NVML may lack utilization here", remedy)
