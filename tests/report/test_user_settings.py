"""What users add to the rulebook, or turn off in it, reaches the whole report."""

from tests.support.places import ROOT
from tests.support.traces import training

FACTS = """
facts:
  team.spare_registers: {title: Spare registers, unit: count, scope: launch, derive: 255 - ptx.registers}
"""
RULE = """
id: spare_registers
title: Registers are left over
why: They could hold more of a tile.
detect:
  ptx: {when: team.spare_registers > 1, evidence: [team.spare_registers], message: Some are spare.}
"""


def test_a_fact_derived_from_a_prediction_is_a_prediction(run, write, nvrtc):
    write(FACTS, "rules/facts.yaml")
    folder = write(RULE, "rules/spare.yaml").parent
    report = run("analyze", ROOT / "kernels/shared_bank_conflicts/good.cu", "--rules", folder, "--json").json
    (finding,) = (one for one in report["findings"] if one["rule"] == "spare_registers")
    assert [(one["fact"], one["predicted"]) for one in finding["evidence"]] == [("team.spare_registers", True)]


def test_without_gpu_bound_only_a_busy_gpu_is_sent_to_counters(run, write):
    config = write("disable: [gpu_bound]", "config.yaml")
    starved, busy = write(training(load=30_000).text(), "starved.json"), write(training().text(), "busy.json")
    assert "Collect counters" not in run("analyze", starved, "--config", config).out
    assert "Collect counters" in run("analyze", busy, "--config", config).out
