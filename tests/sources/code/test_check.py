import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

from tests.support.ncu_files import STREAM, STRIDED, Launch, wide
from tests.support.places import ROOT

GOOD = "__global__ void scale(float *data) {\n    data[threadIdx.x] *= 2;\n}\n"
BAD = GOOD.replace("threadIdx.x", "threadIdx.x * 8")


def test_it_fails_on_any_finding_or_on_the_chosen_ones(run, write):
    bad = write(BAD, "bad.cu")
    good = write(GOOD, "good.cu")
    failed = run("check", good, bad)
    assert (failed.status, run("check", good).status) == (3, 0)
    assert f"{bad}:2: error: uncoalesced_access" in failed.out
    assert run("check", bad, "--fail-on", "register_spills,fp64_bound").status == 0
    assert run("check", bad, "--fail-on", "register_spills,uncoalesced_access").status == 3
    run("check", bad, "--fail-on", "uncoalesed_access").refused("did you mean")
    assert run("check", write("int helper();", "host.cuh")).status == 0


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("*= 2;", "*= 2;  // frx: ignore[uncoalesced_access]", 0),
        ("    data[", "    // frx: ignore[fp64_bound, uncoalesced_access]\n    data[", 0),
        ("__global__", "// frx: ignore[uncoalesced_access]\n__global__", 0),
        ("*= 2;", "*= 2;  // frx: ignore[fp64_bound]", 3),
        ("*= 2;", "*= 2;  // frx: ignore[uncoalesced_access]\n    data[4096 + threadIdx.x * 8] += 1;", 3),
    ],
)
def test_an_ignore_comment_covers_its_rule_on_its_line(run, write, old, new, status):
    assert run("check", write(BAD.replace(old, new), "k.cu")).status == status


def test_against_a_baseline_only_what_is_new_fails(run, write):
    def baseline(code):
        return write(run("analyze", write(code, "k.cu"), "--json").out, "old.json")

    assert run("check", "--baseline", baseline(BAD), write("\n\n" + BAD, "k.cu")).status == 0
    assert run("check", "--baseline", baseline(GOOD), write(BAD, "k.cu")).status == 3
    run("check", "--baseline", baseline(GOOD), write(GOOD, "k.cu"), "--max-regression", "5%").refused("measured times")
    run("check", write(GOOD, "k.cu"), "--baseline", write("{}", "old.json")).refused("not a report")


@pytest.mark.parametrize(
    ("ns", "words", "status"),
    [
        (1_040_000, ["--max-regression", "5%"], 0),
        (1_060_000, ["--max-regression", "5%"], 3),
        (1_040_000, [], 3),
        (1_010_000, [], 0),
    ],
)
def test_a_regression_fails(run, write, ns, words, status):
    old = write(run("analyze", write(wide(Launch(STREAM | {"ns": 10**6}))), "--json").out, "old.json")
    assert run("check", write(wide(Launch(STREAM | {"ns": ns}))), "--baseline", old, *words).status == status


@pytest.fixture
def sarif(run, write, tmp_path, monkeypatch):
    """A log with a finding on a line, a silenced one, and a regression that has no line. It is made in a subfolder."""
    (tmp_path / ".git").mkdir()
    bad = write(BAD, "my src/k.cu")
    ignored = write(BAD.replace("*= 2;", "*= 2;  // frx: ignore[uncoalesced_access]").replace("scale", "quiet"), "q.cu")
    monkeypatch.chdir(bad.parent)
    fast = write(wide(Launch(STREAM | {"ns": 250_000}, "other")), "fast.csv")
    baseline = write(run("analyze", fast, "--json").out, "old.json")
    slow = write(wide(Launch(STREAM | {"ns": 500_000}, "other")), "slow.csv")
    assert run("check", "../slow.csv", "k.cu", ignored, "--baseline", baseline, "--sarif", "out.json").status == 3
    assert run("check", slow, "k.cu", ignored, "--baseline", baseline, "--sarif", "out.json").status == 3
    return json.loads((bad.parent / "out.json").read_text())


def test_sarif_suits_github(sarif):
    (only,) = sarif["runs"]
    places = {one["ruleId"]: one["locations"][0]["physicalLocation"] for one in only["results"]}
    assert len(only["results"]) == 2  # GitHub would show the silenced one as an alert
    assert places == {
        "uncoalesced_access": {"artifactLocation": {"uri": "my%20src/k.cu"}, "region": {"startLine": 2}},
        "regression": {"artifactLocation": {"uri": "slow.csv"}, "region": {"startLine": 1}},
    }
    for result in only["results"]:
        rule = only["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert (rule["id"], result["level"]) == (result["ruleId"], "error")
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_sarif_is_valid_by_the_published_schema(sarif):
    path = os.environ.get("FRX_TEST_SARIF_SCHEMA") or pytest.skip("FRX_TEST_SARIF_SCHEMA names SARIF's JSON Schema")
    schema = json.loads(Path(path).read_bytes())
    jsonschema.validate(sarif, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(sarif | {"version": "2.0"}, schema)


def test_source_with_profiles_gives_times_and_both_kinds_of_target(run, write):
    sides = [write(BAD, "a.cu"), write(GOOD, "b.cu"), "--ncu-a", write(wide(), "a.csv")]
    fast = write(wide(Launch(STREAM | {"ns": 250_000})), "b.csv")
    result = run("compare", *sides, "--ncu-b", fast, "--json").json
    assert (result["speedup"], [target["met"] for target in result["kernels"][0]["targets"]]) == (
        pytest.approx(5),
        [True, True],
    )
    assert run("compare", *sides, "--json").json["speedup"] is None
    run("compare", sides[0], fast).refused("one kind")


def test_with_ncu_builds_and_profiles_both_programs(run, write, replaying_ncu, monkeypatch):
    monkeypatch.setenv("FRX_NVCC", shutil.which("nvcc") or pytest.skip("nvcc is not installed"))
    recorded = replaying_ncu(wide(Launch(STRIDED, "scale(const float *, float *, float, int)", "8.0")))
    program = ROOT / "examples" / "strided_scale" / "scale.cu"
    result = run("compare", program, program, "--with-ncu", "--gpu-model", "A100", "--json").json
    assert (result["verdict"], result["kernels"][0]["remaining"]) == ("same", ["uncoalesced_access"])
    assert json.loads(recorded.read_text())[-1].endswith("program")
    run("compare", write(BAD, "a.cu"), program, "--with-ncu", "--gpu-model", "A100").refused("no main()")


def test_a_known_fault_that_gets_worse_fails(run, write):
    old = write(run("analyze", write(BAD.replace("* 8", "* 2"), "k.cu"), "--json").out, "old.json")
    assert "went from 0.5 to 0.875" in run("check", write(BAD, "k.cu"), "--baseline", old).out


def test_a_gather_in_place_of_a_stride_meets_no_target(run, write):
    gather = GOOD.replace("data[threadIdx.x]", "data[(int)data[threadIdx.x]]")
    (pair,) = run("compare", write(BAD, "a.cu"), write(gather, "b.cu"), "--json").json["kernels"]
    assert (pair["unverified"], pair["improved"], {target["met"] for target in pair["targets"]}) == (
        ["uncoalesced_access"],
        [],
        {None},
    )
