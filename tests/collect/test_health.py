"""Real pynvml, against a stand-in library."""

import csv
import shutil

import pytest

from tests.support.places import ROOT
from tests.support.project import TRAINING, notes_of

IDLE = "GPU-aaaa-0000"
BUSY = "GPU-bbbb-1111"


def idle_for(samples):
    """Return a command that ends once it has been sampled so often. It also counts the rows that are thinned out."""
    count = "$(cat runs/run/host_metrics.csv >> seen; sort -u seen | wc -l)"
    return "sh", "-c", f"until [ {count} -gt {samples} ]; do sleep 0.05; done"


@pytest.fixture
def sampled(project, nvml_library):
    def call(command, flags=(), **environment):
        project.environment.pop("CUDA_VISIBLE_DEVICES", None)
        project.environment |= {"LD_LIBRARY_PATH": nvml_library, **environment}
        result = project.frx("collect", "--name", "run", "--sample-interval-ms", "1", *flags, "--", *command)
        assert (result.status, "Traceback" in result.err) == (0, False), result.err
        return list(csv.DictReader((project.folder / "runs/run/gpu_metrics.csv").read_text().splitlines()))

    return call


@pytest.mark.parametrize(
    ("fault", "empty"),
    [
        ("utilization", ["utilization.gpu [%]", "utilization.memory [%]"]),
        ("memory", ["memory.used [MiB]", "memory.total [MiB]"]),
        ("name", ["name"]),
    ],
)
def test_each_field_fails_alone(project, sampled, fault, empty):
    row = sampled(idle_for(8), NVML_FAULT=fault, CUDA_VISIBLE_DEVICES=BUSY)[-1]
    assert [name for name in row if not row[name]] == empty
    assert row["power.draw [W]"] == "71.5"
    assert project.report().findings == ()


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [("1", {BUSY}), (BUSY, {BUSY}), ("GPU-aa", {IDLE}), ("MIG-cccc", {"MIG-cccc"}), ("", set()), ("-1,0", set())],
)
def test_only_the_jobs_gpu_is_sampled(project, sampled, visible, uuids):
    assert {row["uuid"] for row in sampled(idle_for(2), CUDA_VISIBLE_DEVICES=visible)} == uuids
    assert ("gpu_guessed" in (project.folder / "runs/run/manifest.json").read_text()) == (visible == "1")


def test_throttling_is_found_in_thinned_samples(project, sampled):
    project.write("frx.yaml", "collect: {max_samples: 12}")
    rows = sampled(idle_for(18), ("--config", "frx.yaml"), NVML_FAULT="hot", CUDA_VISIBLE_DEVICES=BUSY)
    assert len(rows) <= 12
    assert project.report().primary == "throttling"
    assert {one.fact: one.value for one in project.report().run.metrics}["machine.cpu"] < 0.1


def test_no_driver_is_no_fault(sampled):
    assert sampled(idle_for(2), NVML_FAULT="driver") == []


@pytest.mark.parametrize(("start", "uuids"), [("import pretend_cuda; model.double()\n", {BUSY}), ("", set())])
def test_the_recorder_settles_which_gpu_is_used(project, sampled, torch, start, uuids):
    shutil.copy(ROOT / "tests/support/pretend_cuda.py", project.folder)
    loop = "for _ in range(4): model(torch.ones(16, dtype=model[0].weight.dtype))"
    project.write("train.py", TRAINING, start, loop)
    assert {row["uuid"] for row in sampled(("python", "train.py"))} == uuids
    assert "gpu_guessed" not in notes_of(project.report())
