"""Whole programs: real processes on a real clock, and one pair through nvcc."""

import sys
from dataclasses import replace

import pytest

from frx.bench.programs import program_bench
from frx.bench.result import Bench, Contender
from frx.bench.sampling import plan_from
from frx.rulebook.gpu import default_gpu

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")


@pytest.fixture
def bench(write, setup):
    def call(*scripts, start_up_s=None):
        paths = [write(f"#!/bin/sh\n{script}\n", f"program{at}") for at, script in enumerate(scripts)]
        for path in paths:
            path.chmod(0o755)
        limits = default_gpu(setup).limits
        empty = Bench("programs", Contender("a"), Contender("b"), start_up_s=start_up_s)
        return program_bench(empty, paths, replace(plan_from(limits), rounds=10, timeout_s=2), limits)

    return call


def test_the_wall_clock_discards_the_warm_up_and_warns_of_start_up(bench, tmp_path):
    result = bench("sleep 0.2", 'echo run >> "$0.runs"; echo FRX_KERNEL_US: 1', start_up_s=0.15)
    assert (result.verdict, result.basis, result.checked) == ("faster", "wall_clock", False)
    assert (result.candidate.samples, (tmp_path / "program1.runs").read_text().count("run")) == (10, 12)
    assert {note.id for note in result.notes} == {"not_checked", "one_sided_line", "start_up_hides"}


def test_the_programs_own_lines_go_first(bench):
    result = bench(
        "echo FRX_KERNEL_US: 30; echo FRX_RESULT: 1.0, 7", "echo FRX_KERNEL_US: 90; echo FRX_RESULT: 1.00001 7"
    )
    assert (result.verdict, result.basis, result.checked, result.notes) == ("slower", "program_line", True, ())
    assert result.speedup == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo FRX_KERNEL_US: 1; echo FRX_RESULT: 1000001", "wrong"),
        ("echo FRX_KERNEL_US: 1; echo FRX_RESULT: nan", "wrong"),
        ("echo FRX_KERNEL_US: 0", "failed"),
        ("exit 4", "failed"),
        ("sleep 60", "hang"),
    ],
)
def test_a_program_that_goes_wrong_gets_no_time(bench, script, verdict):
    result = bench("echo FRX_KERNEL_US: 30; echo FRX_RESULT: 1000000", script)
    assert (result.verdict, result.speedup) == (verdict, None)


def test_programs_are_built_by_nvcc(project, stand_in, nvcc):
    assert project.frx("bench", "--emit-harness").status == 0
    program = """
        #include "frx_bench_harness.cuh"
        __global__ void touch(float *x, int) {{ x[threadIdx.x] = 1; }}
        #ifdef BUILD_EXECUTABLE
        int main(int count, char **) {{
            if (count > 1) FRX_BENCH(touch<<<1, 32>>>(nullptr, 2));
            printf("FRX_KERNEL_US: {}\\n");
        }}
        #endif
    """
    project.write("a.cu", program.format(50))
    project.write("b.cu", program.format(10))
    report = project.frx("bench", "a.cu", "b.cu", "--json").json
    assert (report["runner"], report["verdict"], report["speedup"]) == ("programs", "faster", pytest.approx(5))
