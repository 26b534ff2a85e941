"""A project whose frx finds the stand-in libcuda."""

import subprocess
from pathlib import Path

SUPPORT = Path(__file__).parent
_LAUNCH = """
#include "host_kernel.h"
#include "{source}"
extern "C" double launch(const unsigned *shape, void **arguments, int *fault) {{
    status = fault;
    run_grid({kernel}, shape, arguments, {has_barriers});
    return ({microseconds}) * (1 + 0.01 * drand48());
}}
"""


def build_library(target, *words, text=None):
    flags = ["-std=c++17", "-w", "-fno-gnu-unique", "-shared", "-fPIC", f"-I{SUPPORT}"]
    command = ["g++", *flags, *map(str, words), "-o", str(target)]
    subprocess.run(command, input=text, text=True, check=True)


class StandInGpu:
    def __init__(self, project, driver):
        self._project = project
        self._folder = project.folder.parent / "host-kernels"
        self._folder.mkdir()
        project.environment |= {"LD_LIBRARY_PATH": str(driver), "STAND_IN_KERNELS": str(self._folder)}

    def runs(self, name, kernel="scale", microseconds=100):
        """Build this source for the host, where the stand-in runs it and reports a made-up time.

        `microseconds` is C++, and may read blockDim and the count of launches.
        """
        source = self._project.folder / name
        has_barriers = int("__syncthreads" in source.read_text())
        text = _LAUNCH.format(source=source, kernel=kernel, has_barriers=has_barriers, microseconds=microseconds)
        build_library(self._folder / f"{source.stem}.so", "-x", "c++", "-", text=text)
