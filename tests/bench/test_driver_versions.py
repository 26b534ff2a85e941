"""Drivers for CUDA 12 and 13, on the stand-in libcuda, with the real packages of each."""

import json
import os

import pytest

from frx.device.versions import bindings_version
from tests.bench.test_kernels import KERNEL, LAUNCH, RIGHT

BENCH = ("bench", "old.cu", "new.cu", "--set", "warm_up_time=0.01", "--json")


@pytest.fixture
def pair(project, stand_in):
    project.write("launch.yaml", LAUNCH)
    for name, time in (("old.cu", 200), ("new.cu", 100)):
        project.write(name, KERNEL.format(RIGHT))
        stand_in.runs(name, microseconds=time)


@pytest.fixture
def cuda_12(project):
    """Puts the packages of the cuda12 extra before those of this environment, whose NVRTC 13 stays visible."""
    folder = os.environ.get("FRX_TEST_CUDA12") or pytest.skip("FRX_TEST_CUDA12 names a folder with the cuda12 extra")
    project.environment["PYTHONPATH"] = folder


def doctor(project):
    return {part["name"]: part for part in project.frx("doctor", "--json").json}


def test_packages_that_are_too_new_are_named_with_the_remedy(project, pair):
    if bindings_version()[0] < 13:
        pytest.skip("this environment has the packages of CUDA 12")
    project.environment["STAND_IN_DRIVER"] = "12040"
    result = project.frx(*BENCH)
    assert (result.status, json.loads(result.out)["verdict"]) == (1, None)
    assert all(words in result.err for words in ("too new for the driver", "CUDA 12.4", "cuda12 extra"))
    parts = doctor(project)
    for name in ("cuda-bindings", "NVRTC"):
        assert (parts[name]["present"], "cuda12 extra" in parts[name]["remedy"]) == (False, True)


@pytest.mark.parametrize("driver", ["12000", "12040", "13000"])
def test_the_cuda12_extra_works_on_both_drivers(project, pair, cuda_12, driver):
    project.environment["STAND_IN_DRIVER"] = driver
    assert project.frx(*BENCH).json["verdict"] == "faster"
    parts = doctor(project)
    assert (parts["cuda-bindings"]["present"], parts["NVRTC"]["present"]) == (True, True)


def test_tune_and_the_headers_work_with_cuda_12(project, pair, cuda_12):
    project.environment |= {"STAND_IN_DRIVER": "12040", "FRX_NVCC": ""}
    assert doctor(project)["NVRTC"]["detail"].startswith("12.")
    project.write("launch.yaml", LAUNCH, "params: {block: [64, 128]}\n")
    assert "no_gpu" not in [note["id"] for note in project.frx("tune", "old.cu", "--json").json["notes"]]
    project.write("tensor.cu", "#include <mma.h>\n#include <cuda_bf16.h>\n__global__ void k(half *a) { a[0] = a[1]; }")
    assert "ptx" in project.frx("analyze", "tensor.cu", "--json", "--with-ptx").json["layers"]


def test_a_toolkit_that_is_too_new_builds_no_program(project, stand_in, cuda_12):
    project.environment |= {"STAND_IN_DRIVER": "12040", "FRX_NVCC": str(project.folder / "nvcc")}
    project.write("nvcc", "#!/bin/sh\necho 'Cuda compilation tools, release 13.0, V13.0.88'").chmod(0o755)
    project.write("main.cu", "int main() {}")
    project.frx("bench", "main.cu", "main.cu").refused("nvcc 13.0 is too new", "CUDA 12 toolkit")


@pytest.mark.parametrize("gpu", ["H100", "sm_90a"])
def test_hoppers_own_instructions_compile(run, write, nvrtc, gpu):
    source = '__global__ void k(float *o) { asm volatile("wgmma.fence.sync.aligned;"); o[threadIdx.x] = 1; }'
    assert "ptx" in run("analyze", write(source, "k.cu"), "--gpu-model", gpu, "--json").json["layers"]


def test_the_suffix_belongs_to_the_target(run, write, nvrtc):
    source = write("#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error plain\n#endif\n__global__ void k() {}", "k.cu")
    assert run("analyze", source, "--gpu-model", "sm_90a").status == 0
    run("analyze", source, "--gpu-model", "sm_90").refused("plain")
