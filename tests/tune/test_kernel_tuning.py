import shutil

import pytest

from tests.bench.test_kernels import LAUNCH
from tests.support.places import ROOT

pytestmark = pytest.mark.usefixtures("nvrtc")
SCALE = """
    __global__ void __launch_bounds__(512) scale(const float *in, float *out, float factor, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (blockDim.x == 96) __trap();
        if (i < n && threadIdx.x < 256) out[i] = factor * in[i];
    }
"""


@pytest.fixture
def example(project):
    return shutil.copytree(ROOT / "examples" / "tune_transpose", project.folder, dirs_exist_ok=True)


def by_label(report):
    return {row["label"]: row for row in report["trials"]}


def test_without_a_gpu_the_shortlist_is_predicted(project, example, no_gpu):
    report = project.frx("tune", "transpose.cu", "--gpu-model", "A100", "--json").json
    rows = by_label(report)
    assert (report["measured"], report["winner"], len(rows)) == (False, None, 10)
    assert "shared_bank_conflicts" in rows["baseline"]["detail"]
    assert report["trials"][1]["label"] == "PAD=1"
    assert "cannot be launched" in rows["block=64,32 TILE=64"]["detail"]
    assert {row["value"] for row in rows.values()} == {None}
    assert (
        "predicted, not timed"
        in project.frx("tune", "transpose.cu", "--gpu-model", "A100", "--resume", "runs/frx-tune").out
    )
    project.write("transpose.cu", (example / "transpose.cu").read_text(), "// changed")
    project.frx("tune", "transpose.cu", "--resume", "runs/frx-tune").refused("transpose.cu has changed")


def test_spills_rank_last_and_twins_are_dropped(project, no_gpu):
    shutil.copytree(ROOT / "kernels" / "register_pressure", project.folder, dirs_exist_ok=True)
    project.write("mix.cu", (project.folder / "good.cu").read_text().replace("__launch_bounds__(256, 4) ", ""))
    params = "params: {max_registers: [32, 255, null], options: ['', --no-such-option]}"
    project.write("launch.yaml", (project.folder / "launch.yaml").read_text(), params)
    rows = by_label(project.frx("tune", "mix.cu", "--json").json)
    assert "register_spills" in rows["max_registers=32"]["detail"]
    assert rows["max_registers=32"]["measures"]["registers"] == 32
    assert rows["options=--no-such-option"]["status"] == "dropped"


def test_the_fastest_right_variant_wins(project, stand_in):
    project.write("scale.cu", SCALE)
    project.write("launch.yaml", LAUNCH, "params: {block: [32, 64, 96, 128, 256, 512, 1024]}")
    stand_in.runs("scale.cu", microseconds="50 + 6400.0 / blockDim.x")
    words = ("tune", "scale.cu", "--set", "warm_up_time=0.01")
    report = project.frx(*words, "--json").json
    statuses = {label: row["status"] for label, row in by_label(report).items()}
    assert (report["winner"]["label"], report["winner"]["speedup"]) == ("block=256", pytest.approx(2, rel=0.02))
    expected = {32: "raced", 96: "rejected", 128: "finalist", 512: "rejected", 1024: "dropped"}
    assert {size: statuses[f"block={size}"] for size in expected} == expected
    project.environment["STAND_IN_CALLS"] = str(project.folder / "calls")
    resumed = project.frx(*words, "--resume", "runs/frx-tune")
    assert "launch.yaml:2  Launch it with <<<dim3(4, 1, 1), dim3(256, 1, 1)>>>" in resumed.out
    assert not (project.folder / "calls").exists()


def test_equal_variants_give_no_winner(project, stand_in):
    project.write("scale.cu", SCALE)
    project.write("launch.yaml", LAUNCH, "params: {block: [32, 128, 256]}")
    stand_in.runs("scale.cu")
    result = project.frx("tune", "scale.cu", "--set", "warm_up_time=0.01")
    assert (result.status, "Nothing beats the baseline" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("transpose.cu", "#ifndef PAD", "#if 1", "transpose.cu:5 sets PAD itself"),
        ("launch.yaml", "PAD:", "PADDING:", "never uses PADDING"),
        ("launch.yaml", "== TILE", "== TILES", 'did you mean "TILE"'),
        ("launch.yaml", "== TILE", "== __import__('os')", "unknown function"),
    ],
)
def test_a_sweep_that_would_change_nothing_is_refused(project, example, no_gpu, name, old, new, words):
    project.write(name, (example / name).read_text().replace(old, new))
    project.frx("tune", "transpose.cu").refused(words)
    assert not (project.folder / "runs").exists()
