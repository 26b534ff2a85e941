import re
from pathlib import Path

import pytest
import yaml

import frx
from tests.support.places import ROOT

PREAMBLE, *PARTS = re.split(r"^// ([\d,]+):(.*)\n", Path(__file__).with_name("zoo.cu").read_text(), flags=re.MULTILINE)
HELPER = "".join(re.findall(r"^__device__.*\n", "".join(PARTS), re.MULTILINE))
ZOO = {
    re.search(r"void (\w+)", code)[1]: (block, rules.split(), code.replace(HELPER, ""))
    for block, rules, code in zip(PARTS[::3], PARTS[1::3], PARTS[2::3], strict=True)
}


@pytest.mark.parametrize("name", ZOO)
def test_each_kernel_is_judged_right(write, name):
    block, rules, code = ZOO[name]
    preamble = PREAMBLE if "half" in code else re.sub("#include.*", "", PREAMBLE)
    report = frx.analyze(write(preamble + HELPER + code, "kernel.cu"), gpu_model="RTX3090", block=block)
    assert sorted(finding.rule for finding in report.findings) == sorted(rule for rule in rules if rule[0] != "?")
    assert {rule[1:] for rule in rules if rule[0] == "?"} <= {entry.rule for entry in report.kernels[0].undecided}


PAIRS = [
    pytest.param(folder, gpu, id=f"{folder.name}-{gpu}")
    for folder in sorted((ROOT / "kernels").glob("*/"))
    for gpu in (None, "T4", "H100", "RTX5090")
    if (folder.name, gpu) != ("register_pressure", "T4")  # which has a test of its own
]


def test_launch_bounds_that_the_gpu_cannot_meet_cause_no_spills():
    """Six blocks of 256 threads do not fit a Turing SM, so ptxas ignores the bound."""
    report = frx.analyze(ROOT / "kernels" / "register_pressure" / "bad.cu", gpu_model="T4")
    assert "register_spills" in report.kernels[0].ruled_out


@pytest.mark.parametrize(("folder", "gpu"), PAIRS)
def test_each_pair_has_its_fault_and_its_fix(run, folder, gpu):
    case = yaml.safe_load((folder / "case.yaml").read_text())
    (pair,) = run(
        "compare", folder / "bad.cu", folder / "good.cu", "--gpu-model", gpu or case["gpu_model"], "--json"
    ).json["kernels"]
    assert pair["resolved"] == [pair["primary_before"]] == case["expected"]["detected_before"]
    assert (pair["primary_after"], pair["timing"]) == (None, None)
    assert [target["met"] for target in pair["targets"] if target["met"] is not None] == [True]
