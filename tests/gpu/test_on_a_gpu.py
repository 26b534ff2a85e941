"""On a real device: `make test-gpu`. Kernels, ncu and the driver."""

import json

import pytest

from tests.bench.test_kernels import KERNEL, LAUNCH, RIGHT
from tests.support.places import ROOT

pytestmark = pytest.mark.gpu
FREE_CLOCKS = "--ncu-arg=--clock-control none"  # rented machines do not let ncu lock them
CASE = ROOT / "kernels" / "uncoalesced_global_loads"
PROGRAM = """
    #include "frx_bench_harness.cuh"
    #include "{}"
    int main() {{
        const int n = 4096;
        float *in, *out, last;
        std::vector<float> ones(n * n, 1);
        frx_require(cudaMalloc(&in, 4 * n * n));
        frx_require(cudaMalloc(&out, 4 * n * n));
        frx_require(cudaMemcpy(in, ones.data(), 4 * n * n, cudaMemcpyHostToDevice));
        FRX_BENCH(scale<<<dim3(128, 512), dim3(32, 8)>>>(in, out, 2.5f, n));
        frx_require(cudaMemcpy(&last, out + n * n - 1, 4, cudaMemcpyDeviceToHost));
        printf("FRX_RESULT: %g\\n", last);
    }}
"""


@pytest.mark.parametrize("case", sorted(path.name for path in (ROOT / "kernels").iterdir()))
def test_case_studies(project, case):
    report = project.frx("case-study", "run", case, "--json", FREE_CLOCKS).json
    assert report["passed"]
    assert report["bench"]["checked"]


def test_the_kernel_runner_with_live_counters(project, ncu):
    report = project.frx(
        "bench", CASE / "bad.cu", CASE / "good.cu", "--with-ncu", "--json", "--out", "bench", FREE_CLOCKS
    ).json
    assert (report["verdict"], report["candidate"]["above_peak"]) == ("faster", False)
    assert "uncoalesced_access" in report["comparison"]["kernels"][0]["resolved"]
    assert project.frx("bench", CASE / "good.cu", CASE / "good.cu", "--json").json["verdict"] == "same"


@pytest.mark.parametrize(("body", "verdict"), [("", "wrong"), ("out[-(1L << 40)] = 1;", "fault")])
def test_wrong_kernels(project, body, verdict):
    project.write("launch.yaml", LAUNCH)
    project.write("old.cu", KERNEL.format(RIGHT))
    project.write("new.cu", KERNEL.format(body))
    assert json.loads(project.frx("bench", "old.cu", "new.cu", "--json").out)["verdict"] == verdict


def test_the_program_runner(project, nvcc):
    project.frx("bench", "--emit-harness")
    for name in ("bad", "good"):
        project.write(f"{name}_main.cu", PROGRAM.format(CASE / f"{name}.cu"))
    report = project.frx("bench", "bad_main.cu", "good_main.cu", "--json").json
    assert (report["basis"], report["verdict"], report["checked"]) == ("program_line", "faster", True)


def test_kernel_tuning(project):
    assert project.frx("tune", ROOT / "examples/tune_transpose/transpose.cu", "--json").json["winner"]


def test_doctor_finds_no_mismatch(project):
    parts = {part["name"]: part for part in project.frx("doctor", "--json").json}
    project.write("doctor.json", json.dumps(parts))
    assert [name for name in ("driver", "cuda-bindings", "NVRTC", "NVML") if not parts[name]["present"]] == []


def test_this_gpu_is_known_with_its_peaks(setup, device):
    product = setup.book.specs.named(device.identity.name)[0]
    measured = device.identity.memory_clock * device.identity.bus_bits / 4
    assert (product.cc, product.peaks["bandwidth"]) == (device.identity.cc, pytest.approx(measured, rel=0.1))


def test_the_default_ncu_command_fits_this_ncu_and_this_gpu(project, ncu, nvcc):
    project.frx("bench", "--emit-harness")
    project.write("main.cu", PROGRAM.format(CASE / "bad.cu"))
    assert project.run(nvcc, "-O3", "-lineinfo", "-arch=native", "main.cu", "-o", "main").status == 0
    assert len(project.frx("ncu-command", "--json").json["chips"]) == 1
    result = project.frx(
        "profile", "--json", "--out", "profile.csv", "--launch-count", "3", FREE_CLOCKS, "--", "./main"
    )
    assert ("NCCL kernels are left out" in result.err, "Failed to find metric" in result.err) == (True, False)
    assert "uncoalesced_access" in [finding["rule"] for finding in result.json["findings"]]


def test_hoppers_own_instructions_run(project, device):
    if device.identity.cc != "9.0":
        pytest.skip("wgmma needs Hopper")
    project.write("launch.yaml", LAUNCH.replace("block: 64", "block: 128").replace("n: 1000", "n: 1024"))
    project.write("old.cu", KERNEL.format(RIGHT))
    project.write("new.cu", KERNEL.format('asm volatile("wgmma.fence.sync.aligned;");' + RIGHT))
    assert project.frx("bench", "old.cu", "new.cu", "--json").json["checked"]
