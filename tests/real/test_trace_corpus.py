"""Against timelines that other people saved, and the real nsys."""

import csv
import gzip
import io
import subprocess
import sys

import pytest

import frx
from frx.device.tools import find_nsys


@pytest.fixture
def nsys():
    return find_nsys() or pytest.skip("nsys is not installed (it comes with the conda-forge package nsight-compute)")


def test_the_straggler_of_eight_ranks(corpus):
    findings = frx.analyze(corpus / "traces/kineto/dlrm_8rank_v100").findings
    assert [finding.rank for finding in findings if finding.rule == "straggler"] == [7]


def test_a_fournex_bundle_is_recomputed_from_its_events(corpus):
    report = frx.analyze(corpus / "bundle/fournex-0.1.0-slow-loader.zip")
    assert (report.primary, report.steps.count, report.steps.shares["input"]) == (
        "input_bound",
        30,
        pytest.approx(0.89, abs=0.01),
    )
    assert 16 <= report.steps.per_second <= 17


@pytest.mark.parametrize("name", ["cloverleaf_a100", "h100_2gpu_h2d"])
def test_totals_equal_those_of_nsys_stats(corpus, nsys, write, name):
    path = write(gzip.decompress((corpus / f"traces/nsys/{name}.sqlite.gz").read_bytes()), "report.sqlite")
    command = [nsys, "stats", "--quiet", "--report", "cuda_gpu_kern_sum", "--format", "csv", path]
    theirs = list(
        csv.DictReader(io.StringIO(subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()))
    )
    ours = {kernel.name: (kernel.launches, round(1e9 * kernel.duration_s)) for kernel in frx.analyze(path).kernels}
    assert ours == {row["Name"]: (int(row["Instances"]), int(row["Total Time (ns)"])) for row in theirs}


def test_a_real_report_goes_through_nsys_export(run, nsys, tmp_path):
    script = "import nvtx, time\nfor i in range(4):\n    with nvtx.annotate(f'step {i}'): time.sleep(0.01)"
    pytest.importorskip("nvtx")
    options = ["--trace", "nvtx", "--sample", "none", "--cpuctxsw", "none", "--output", tmp_path / "report"]
    done = subprocess.run(
        [nsys, "profile", *options, sys.executable, "-c", script],
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    if not (tmp_path / "report.nsys-rep").exists():
        pytest.skip(f"nsys cannot record here: {done.stderr[-200:]}")
    assert frx.analyze(tmp_path / "report.nsys-rep").steps.count == 4
    assert run("convert", tmp_path / "report.nsys-rep", "--keep-sqlite").status == 0
    assert (
        frx.analyze(tmp_path / "report.json.gz").steps.count == frx.analyze(tmp_path / "report.sqlite").steps.count == 4
    )
