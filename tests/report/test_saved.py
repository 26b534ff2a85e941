"""The report's schema follows from its types, and a saved report reads back as it was."""

import dataclasses
import json

import jsonschema
import pytest

import frx
from frx.report.saved import SCHEMA_FILE, read_saved_report, report_schema
from tests.released import answers
from tests.support.ncu_files import wide
from tests.support.traces import training


def test_the_shipped_schema_is_the_generated_one():
    assert json.loads(SCHEMA_FILE.read_text()) == report_schema(), "run `make reference`"


@pytest.mark.parametrize("content", [wide(), training(load=30_000).text()], ids=["profile", "trace"])
def test_a_report_fits_its_schema_and_reads_back_equal(write, content):
    report = frx.analyze(write(content))
    jsonschema.validate(report.to_dict(), report_schema())
    assert read_saved_report(write(json.dumps(report.to_dict()), "saved.json")) == report
    assert dataclasses.asdict(report)["primary"] == vars(report)["primary"] == report.primary


@pytest.mark.parametrize("name", ["kernel_report.json", "run_report.json"])
def test_a_released_report_fits_the_schema(tmp_path, name):
    answers.unpack(tmp_path)
    saved = json.loads((tmp_path / name).read_text())
    jsonschema.validate(saved, report_schema())
    assert read_saved_report(tmp_path / name).primary == saved["primary"]


@pytest.mark.parametrize(
    ("key", "value", "place"),
    [("gpus", [], "$.gpus"), ("kernels", [{"name": 1}], "$.kernels[0].name"), ("confidence", "sure", "$.confidence")],
)
def test_a_damaged_baseline_is_refused_with_the_place(run, write, key, value, place):
    profile = write(wide())
    saved = write(json.dumps(frx.analyze(profile).to_dict() | {key: value}), "saved.json")
    run("check", profile, "--baseline", saved).refused("is not a report", place)
