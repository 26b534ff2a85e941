"""Predictions beside NVIDIA's measurements and its occupancy calculator."""

import itertools
import subprocess
import sys

import pytest

import frx
from frx.sources.code.occupancy import occupancy

SOBEL = {"block": (16, 16), "grid": (64, 64), "scalars": {"imgWidth": 1024, "imgHeight": 1024}}
CASES = [
    ("addConstDouble3", "addConstDouble3", {}, "sectors", [55, 59]),
    ("transposeCoalesced", "transposeCoalesced", {"block": (32, 8)}, "wavefronts", [95]),
    ("sobelDouble", "Sobel<double>", SOBEL, "sectors", [78]),
    ("sobelFloat", "Sobel<float>", SOBEL, "sectors", [78]),
]


def sample(nsight, name):
    report = next(nsight.glob(f"extras/samples/*/{name}.ncu-rep"))
    return report, next(report.parent.glob("*.cu"))


@pytest.mark.parametrize(("report", "kernel", "launch", "unit", "lines"), CASES)
def test_the_walk_is_within_a_tenth_of_the_counters(nsight, report, kernel, launch, unit, lines):
    report, source = sample(nsight, report)
    counters = frx.facts(report).query("scope == 'line'").pivot(index="entity", columns="name", values="value")
    predicted = {
        line["number"]: line
        for line in frx.analyze(source, gpu_model="sm_86", kernel=kernel, **launch).kernels[0].lines
    }
    for number in lines:
        measured = counters[counters["line.number"] == number]
        ratio = measured[f"line.{unit}"].sum() / measured[f"line.{unit}_ideal"].sum()
        assert ratio > 2
        assert predicted[number][unit] / predicted[number][f"{unit}_ideal"] == pytest.approx(ratio, rel=0.1)


@pytest.mark.parametrize(
    ("report", "bad", "good", "rule"),
    [
        ("addConstDouble3", "addConstDouble3", "addConstDouble", "uncoalesced_access"),
        ("transposeCoalesced", "transposeCoalesced", "transposeNoBankConflicts", "shared_bank_conflicts"),
        ("sobelDouble", "Sobel<double>", "Sobel<float>", "fp64_bound"),
    ],
)
def test_with_its_profile_a_fault_is_confirmed_and_the_fixed_kernel_is_quiet(nsight, report, bad, good, rule):
    result = frx.analyze(*sample(nsight, report))
    kernels = {kernel.label: kernel for kernel in result.kernels}
    finding = next(finding for finding in result.findings if finding.rule == rule)
    assert (finding.status, finding.kernel) == ("confirmed", kernels[bad].name)
    assert finding.locations[0].file.endswith(".cu")
    assert "(the profile)" in kernels[bad].launch
    assert (kernels[good].launches, rule in kernels[good].ruled_out) == (0, True)


def test_occupancy_and_its_limiter_equal_nvidias_calculator(nsight, setup):
    grid = list(
        itertools.product(
            [32, 96, 100, 256, 640, 1024], [16, 33, 40, 64, 65, 128, 168, 255], [0, 1000, 8192, 20000, 49152]
        )
    )
    capabilities = setup.book.specs.capabilities
    # In another process, since this module and the ncu-report package bring clashing libraries.
    script = f"""
import sys; sys.path.insert(0, {str(nsight / "extras" / "python")!r})
import ncu_occupancy as n
for cc, most in {[(cc, one.shared_bytes) for cc, one in capabilities.items()]}:
    calculator = n.OccupancyCalculator(*map(int, cc.split(".")))
    for threads, registers, shared in {grid}:
        p = n.OccupancyParameters(threads_per_block=threads, registers_per_thread=registers,
                                  shared_mem_per_block=shared, shared_mem_size=most, num_block_barriers=0)
        limiters = [str(getattr(one, "name", one)) for one in calculator.get_occupancy_limiters(p)]
        print(cc, threads, registers, shared, calculator.get_sm_occupancy(p), *limiters)
"""
    rows = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert len(rows) == len(grid) * len(capabilities)
    for cc, threads, registers, shared, percent, *limiters in map(str.split, rows):
        ours = occupancy(capabilities[cc], int(threads), int(registers), int(shared))
        assert 100 * ours.share == pytest.approx(float(percent), abs=0.01), (cc, threads, registers, shared)
        # Beside the block limit, NVIDIA also lists what the kernel does not use at all.
        unused = ("BARRIER", "SHARED") if cc.startswith("7.") and shared == "0" else ("BARRIER",)
        limiters = [name for name in limiters if not name.startswith(unused)]
        if ours.blocks and "warp slots" not in ours.limiters:
            assert {name[:5].upper() for name in ours.limiters} == {name[:5] for name in limiters}, (
                cc,
                threads,
                registers,
                shared,
            )
