"""Check each optional part of the machine: what is there, what works without it, and how to mend it."""

from __future__ import annotations

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from frx.device.ncu import installed_ncu
from frx.device.nvrtc import load_nvrtc
from frx.device.tools import find_ncu, find_toolkit_program, why_no_ncu
from frx.device.versions import (
    bindings_version,
    driver_version,
    install_advice,
    mismatch,
    nvcc_version,
    package_version,
    remedy_for_mismatch,
    show_version,
)

_DRIVER_PARAMETERS = Path("/proc/driver/nvidia/params")
_PROCESS_STATUS = Path("/proc/self/status")
_CAP_SYS_ADMIN = 1 << 21
_SAVED_FILES = "saved profiles are analyzed all the same"
_NO_KERNEL_TIMED = "bench and tune time no kernel; predictions still work"


@dataclass(frozen=True)
class ToolStatus:
    name: str
    present: bool | None  # None: it cannot be told, or does not apply
    detail: str
    without: str = ""  # what its absence costs
    remedy: str = ""


def examine(permission_remedy: str) -> list[ToolStatus]:
    return [
        _ncu(),
        _driver(),
        _permission(permission_remedy),
        _bindings(),
        _nvrtc(),
        _nvcc(),
        _nvml(),
        _package("ncu-report", without=".ncu-rep files are read through ncu, if it is there"),
        _package("torch", without="everything works; only a PyTorch workload needs it"),
        _wsl(),
    ]


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _ncu() -> ToolStatus:
    remedy = (
        "Install Nsight Compute (in the CUDA toolkit, or conda-forge's nsight-compute); put it on PATH or in $FRX_NCU."
    )
    without = f"no live profiling; {_SAVED_FILES}"
    if not (ncu := find_ncu()):
        return ToolStatus("ncu", False, why_no_ncu(), without, remedy)
    if not (installed := installed_ncu(ncu)):
        return ToolStatus("ncu", False, f"{ncu} does not run, or --version gave no version", without, remedy)
    return ToolStatus("ncu", True, f"{installed.version} at {ncu}")


def _driver() -> ToolStatus:
    if version := driver_version():
        return ToolStatus("driver", True, f"supports CUDA {show_version(version)}")
    without = f"no kernel can run here; {_SAVED_FILES}"
    remedy = "Install NVIDIA's driver. In a container, pass --gpus all; under WSL2, install it on the Windows side."
    return ToolStatus("driver", False, "the CUDA driver library cannot be loaded", without, remedy)


def _permission(remedy: str) -> ToolStatus:
    name = "counter permission"
    restricted = re.search(r"RmProfilingAdminOnly: *(\d)", _read(_DRIVER_PARAMETERS))
    if not restricted:
        detail = "cannot be told, since no Linux driver states it"
        return ToolStatus(name, None, detail, remedy=f"If ncu says ERR_NVGPUCTRPERM: {remedy}")
    if restricted[1] == "0":
        return ToolStatus(name, True, "counters are open to all users")
    capabilities = re.search(r"CapEff:\s*([0-9a-f]+)", _read(_PROCESS_STATUS))
    if capabilities and int(capabilities[1], 16) & _CAP_SYS_ADMIN:
        return ToolStatus(name, True, "counters need CAP_SYS_ADMIN, which this process has")
    without = f"ncu stops with ERR_NVGPUCTRPERM; {_SAVED_FILES}"
    return ToolStatus(name, False, "counters are for administrators only", without, remedy)


def _bindings() -> ToolStatus:
    name = "cuda-bindings"
    version = bindings_version()
    if not version:
        return ToolStatus(name, False, "not installed", "no NVRTC, and no kernel is timed", install_advice())
    if problem := mismatch(name, version):
        return ToolStatus(name, False, problem, _NO_KERNEL_TIMED, remedy_for_mismatch())
    return ToolStatus(name, True, show_version(version))


def _nvrtc() -> ToolStatus:
    nvrtc = load_nvrtc()
    if not nvrtc:
        without = ".cu files are compiled by nvcc, or else judged by their text"
        return ToolStatus("NVRTC", False, "not found", without, install_advice())
    if problem := mismatch("NVRTC", nvrtc.version):
        return ToolStatus("NVRTC", False, problem, _NO_KERNEL_TIMED, remedy_for_mismatch())
    detail = show_version(nvrtc.version)
    if not nvrtc.include_folders:
        detail += "; without the CUDA headers, so cuda_fp16.h and mma.h need nvcc"
    return ToolStatus("NVRTC", True, detail)


def _nvcc() -> ToolStatus:
    nvcc = find_toolkit_program("nvcc")
    if not nvcc:
        without = "no whole programs are built; NVRTC compiles the kernels of most files"
        return ToolStatus(
            "nvcc", False, "not found", without, "Install the CUDA toolkit; put nvcc on PATH or in $FRX_NVCC."
        )
    if problem := mismatch("nvcc", nvcc_version(nvcc)):
        return ToolStatus("nvcc", False, problem, "no whole program can run here", remedy_for_mismatch(is_toolkit=True))
    return ToolStatus("nvcc", True, str(nvcc))


def _nvml() -> ToolStatus:
    without = f"no GPU health readings; {_SAVED_FILES}"
    try:
        import pynvml
    except ImportError:
        return ToolStatus("NVML", False, "pynvml is not installed", without, "pip install nvidia-ml-py")
    try:
        pynvml.nvmlInit()
        try:
            detail = f"driver {pynvml.nvmlSystemGetDriverVersion()}, {pynvml.nvmlDeviceGetCount()} GPU(s)"
        finally:
            pynvml.nvmlShutdown()
    except (pynvml.NVMLError, UnicodeDecodeError) as error:
        return ToolStatus(
            "NVML", False, str(error), without, "It comes with the driver. After a driver update, reboot."
        )
    return ToolStatus("NVML", True, detail)


def _package(name: str, without: str) -> ToolStatus:
    if version := package_version(name):
        return ToolStatus(name, True, version)
    return ToolStatus(name, False, "not installed", without, f"pip install {name}")


def _wsl() -> ToolStatus:
    if "microsoft" not in platform.release().lower():
        return ToolStatus("WSL2", None, "not under WSL2")
    remedy = "Use a Windows driver of 525 or later, and allow GPU performance counters in the NVIDIA Control Panel."
    return ToolStatus("WSL2", None, "running under WSL2", "NVML may lack utilization here", remedy)
