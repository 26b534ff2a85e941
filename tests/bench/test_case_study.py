import json
import shutil

import pytest

from tests.support.places import ROOT

pytestmark = pytest.mark.usefixtures("nvrtc", "no_gpu")


@pytest.fixture
def own_case(project):
    return shutil.copytree(ROOT / "kernels" / "uncoalesced_global_loads", project.folder / "mine")


def test_all_six_validate_without_a_gpu(project):
    cases = project.frx("case-study", "list", "--json").json["cases"]
    assert len(cases) == 6
    for name in (case["name"] for case in cases):
        result = project.frx("case-study", "run", name, "--emit-readme")
        folder = project.folder / "artifacts" / "case_studies" / name
        assert (result.status, (folder / "case_study.txt").read_text()) == (0, result.out)
        assert "validated, by static analysis; not timed" in (folder / "README.md").read_text()
        assert json.loads((folder / "validation.json").read_text())["bench"] is None
        assert json.loads((folder / "compare.json").read_text())["speedup"] is None


def test_a_failed_expectation_exits_3(project, own_case):
    shutil.copy(own_case / "bad.cu", own_case / "good.cu")
    result = project.frx("case-study", "run", "mine", "--no-artifacts")
    assert result.status == 3
    assert "[FAIL] uncoalesced_access is resolved after: it is still there" in result.out
    assert not (project.folder / "artifacts").exists()


def test_a_new_finding_fails(project, own_case):
    good = own_case / "good.cu"
    good.write_text(good.read_text().replace("factor * in[row * n + column]", "exp(0.1 * in[row * n + column])"))
    result = project.frx("case-study", "run", "mine", "--gpu-model", "L4")
    assert (result.status, "[FAIL] nothing new is found: fp64_bound" in result.out) == (3, True)


def test_a_wrong_answer_fails_where_there_is_a_gpu(project, own_case, stand_in):
    project.environment["FRX_NCU"] = ""
    launch = own_case / "launch.yaml"
    good = own_case / "good.cu"
    launch.write_text(
        launch.read_text().replace("16777216", "65536").replace("4096", "256").replace("128, 512", "8, 32")
    )
    for name, time in (("bad.cu", 300), ("good.cu", 100)):
        stand_in.runs(f"mine/{name}", microseconds=time)
    result = project.frx("case-study", "run", "mine", "--json")
    assert (result.json["evidence"], result.json["bench"]["verdict"]) == ("timing", "faster")
    assert "no counters: " in result.err
    good.write_text(good.read_text().replace("factor * ", ""))
    stand_in.runs("mine/good.cu")
    result = project.frx("case-study", "run", "mine")
    assert (result.status, "[FAIL] the answer is the same" in result.out) == (3, True)


def test_mistakes_are_named_and_a_readme_is_kept(project, own_case):
    project.frx("case-study", "run", "fp64_literal").refused('did you mean "fp64_literals"')
    project.frx("case-study", "list", "--root", "nowhere").refused("holds no case study")
    readme = project.write("README.md", "mine")
    assert project.frx("case-study", "run", "mine", "--emit-readme", "--out", ".").status == 1
    assert readme.read_text() == "mine"
    (own_case / "case.yaml").unlink()
    project.write(
        "mine/case_study.yaml", "{category: memory, bad_source: bad.cu, expected: {detected_before: [uncoalesced]}}"
    )
    project.frx("case-study", "run", "mine").refused('did you mean "uncoalesced_access"')


def test_an_empty_kernel_is_no_fix(project, own_case):
    project.write("mine/good.cu", "__global__ void scale(const float *in, float *out, float factor, int n) {}")
    result = project.frx("case-study", "run", "mine")
    assert (result.status, "stores nothing" in result.out) == (3, True)
