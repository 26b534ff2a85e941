"""What users add to the rulebook, or turn off in it, reaches the whole report."""

import json

import pytest

import frx
from tests.support.ncu_files import wide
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


def test_confidence_and_doubts_come_from_the_rulebook(write):
    profile = write(wide())
    assert frx.analyze(profile).confidence == "medium"
    assert frx.analyze(profile, limits={"many_rivals": 1}).confidence == "low"
    assert frx.analyze(profile, rules=write("confidence: {measured: low}", "levels.yaml")).confidence == "low"
    doubt = 'doubts: {old: {when: gpu.cc < 9, at_most: low, message: "{{ finding.rule }} is untried here"}}'
    finding = frx.analyze(profile, rules=write(doubt, "doubts.yaml")).findings[0]
    assert (finding.confidence, finding.doubts[-1]) == ("low", "uncoalesced_access is untried here")


def test_next_steps_come_from_the_rulebook(write):
    profile = write(wide(), "my  profile.csv")
    step = {
        "about": "kernel",
        "when": 'lead.rule == "uncoalesced_access" and gmem.waste > 0.5',
        "purpose": "File a ticket for {{ lead.rule }}",
        "commands": ["ticket --attach {profiles} {runs} > {ticket.txt}"],
    }
    rules = write(json.dumps({"next_steps": {"ticket": step}}), "steps.yaml")
    config = write("disable: [compare_profiles, collect_counters_first]", "config.yaml")
    (shown,) = frx.analyze(profile, rules=rules, config=config).next_steps
    assert shown.purpose == "File a ticket for uncoalesced_access"
    assert shown.commands == (f"ticket --attach '{profile}' > ticket.txt",)


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("next_steps: {s: {about: run, when: lead.rul == 'x', purpose: p, commands: []}}", 'did you mean "lead.rule"'),
        ("next_steps: {s: {about: run, when: true, purpose: p, commands: ['{run}']}}", 'did you mean "runs"'),
        ("next_steps: {s: {about: job, when: true, purpose: p, commands: []}}", "one of kernel, run"),
        ("next_steps: {s: {about: run, when: gmem.waste > 0, purpose: p, commands: []}}", "one value per launch"),
        ("doubts: {d: {when: true, at_most: none, message: m}}", "one of low, medium, high"),
        ("notes: {n: {message: m}}", 'lacks the key "when"'),
        ("scopes: {block: {parent: kernal, row: r}}", 'did you mean "kernel"'),
        ("scopes: {block: {parent: run, row: r, place: {file: block.f, line: block.l}}}", 'unknown fact "block.f"'),
        ("scopes: {step: {parent: run, row: r}}", "already declared"),
        ("layers: {ncu: {directness: source, subject: run, kind: k}}", "already declared"),
        ("layers: [ncu]", "must be a mapping"),
        ("facts: {my.fact: {unit: s, scope: block}}", "one of run, device, kernel"),
    ],
)
def test_a_mistake_in_these_is_named_with_its_place(run, write, text, mistake):
    result = run("rules", "lint", write(text, "mine.yaml"))
    assert result.status == 1
    assert "mine.yaml:1:" in result.out
    assert mistake in result.out
