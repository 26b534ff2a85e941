"""On a real device: `python -m pytest -m gpu`."""

import json

import pytest

from frx.bench.child import Device, find_device
from tests.bench.test_kernels import KERNEL, LAUNCH, RIGHT
from tests.support.places import ROOT
from tests.support.project import TRAINING, notes_of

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


@pytest.fixture(scope="module", autouse=True)
def _device():
    if not isinstance(device := find_device(), Device):
        pytest.skip(str(device))


@pytest.mark.parametrize("case", sorted(path.name for path in (ROOT / "kernels").iterdir()))
def test_case_studies(project, case):
    report = project.frx("case-study", "run", case, "--json", FREE_CLOCKS).json
    assert report["passed"]
    assert report["bench"]["checked"]


def test_the_kernel_runner_with_live_counters(project, ncu):
    report = project.frx("bench", CASE / "bad.cu", CASE / "good.cu", "--with-ncu", "--json", FREE_CLOCKS).json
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


def test_collect_sees_the_gpu(project, torch):
    loop = """
        if not torch.cuda.is_available(): sys.exit(77)
        optimizer = torch.optim.SGD(model.cuda().parameters(), 0.01)
        for x, y in DataLoader(Samples(160, 0.01), 4):
            loss_of(x.cuda(), y.cuda()).backward()
            optimizer.step()
    """
    project.write("train.py", TRAINING, loop)
    if project.run("python", "train.py").status == 77:
        pytest.skip("this PyTorch has no CUDA")
    report = project.collect()
    assert (report.primary, report.timelines[0].kernel_count > 0) == ("input_bound", True)
    assert "profiler_failed" not in notes_of(report)
