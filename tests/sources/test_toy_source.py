"""A new kind of evidence needs one package, one line in the registry and YAML. All three are here."""

import gzip
from pathlib import Path

import pytest

import frx
from frx.sources import registry
from tests.support.ncu_files import wide

RULES = Path(__file__).parent / "toy" / "rules"
BAD = "METER 1\nmodel.py,12,4096\nmodel.py,39,3000000000\n"
GOOD = "METER 1\nmodel.py,12,4096\n"


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(registry.SOURCES, "meter", "tests.sources.toy.meter")


def test_its_rule_gives_the_verdict_the_line_and_the_next_step(write):
    path = write(BAD, "job.log")
    report = frx.analyze(path, rules=RULES)
    (finding,) = report.findings
    assert (report.primary, report.confidence, finding.message) == ("huge_block", "high", "3 GB in one piece.")
    assert [(place.file, place.line) for place in finding.locations] == [("model.py", 39)]
    assert [step.commands for step in report.next_steps] == [("meter > again.log", f"frx compare {path} again.log")]


def test_its_note_lowers_confidence(write):
    (finding,) = frx.analyze(write(BAD + "garbled\n"), rules=RULES).findings
    assert (finding.confidence, finding.doubts) == ("medium", ("the input is incomplete",))


def test_every_command_takes_it(run, write, tmp_path):
    bad = write(gzip.compress(BAD.encode()), "bad.gz")
    good = write(GOOD, "good.log")
    assert "model.py:39" in run("analyze", bad, "--rules", RULES, "--html", tmp_path / "page.html").out
    assert "3 GB in one piece" in (tmp_path / "page.html").read_text()
    assert "block.bytes" in run("facts", bad, "--rules", RULES).out
    assert "3e+09 > 1e+09" in run("rules", "why", "huge_block", bad, "--rules", RULES).out
    assert "huge_block" in run("explain", bad, "--prompt-only", "--rules", RULES).out
    assert [run("check", path, "--rules", RULES).status for path in (bad, good)] == [3, 0]
    assert run("compare", bad, good, "--rules", RULES, "--json").json["run"]["resolved"] == ["huge_block"]
    assert [run("rules", action, RULES).status for action in ("lint", "test")] == [0, 0]
    run("compare", bad, write(wide()), "--rules", RULES).refused("a meter's log", "a kernel profile")


def test_it_joins_other_evidence(write):
    report = frx.analyze(write(BAD, "job.log"), write(wide()), rules=RULES)
    assert {finding.rule for finding in report.findings} == {"huge_block", "uncoalesced_access"}


def test_without_its_yaml_the_lack_is_named(run, write):
    run("analyze", write(BAD)).refused('"block"', "no rulebook declares")
