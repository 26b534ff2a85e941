import csv
import json
import os

import pytest

import frx
from frx.cli import profile_kernel
from tests.support.ncu_files import source_page, wide


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_findings_carry_the_line_its_text_and_its_sass(write):
    report = frx.analyze(write(wide()), write(source_page(), "source.csv"))
    (place,) = next(finding for finding in report.findings if finding.rule == "uncoalesced_access").locations
    assert (place.file, place.line, place.text, place.sass) == (
        "scale.cu",
        4,
        "=tile[i] = in[i];",
        "@P0 LDG.E R2, [R2.64]",
    )


def test_a_source_page_alone_is_judged_and_its_line_sums_are_not_added_again(write):
    facts = frx.facts(write(source_page()))
    assert facts[facts.name == "gmem.sectors"].value.tolist() == [3600]
    assert {"uncoalesced_access", "shared_bank_conflicts"} <= {
        f.rule for f in frx.analyze(write(source_page())).findings
    }


def test_the_export_has_its_columns_and_no_formula(run, write, tmp_path):
    assert run("annotate", write(source_page()), "-o", tmp_path / "out.csv").status == 0
    rows = rows_of(tmp_path / "out.csv")
    assert list(rows[0])[:5] == ["#", "Warning Type", "Warning Info", "Address", "SASS"]
    assert [row["Warning Type"] for row in rows] == ["", "Access", "Access, Stall", ""]
    assert (rows[1]["SASS"], rows[1]["Source"]) == ("'@P0 LDG.E R2, [R2.64]", "'=tile[i] = in[i];")
    assert "87.50%" in rows[1]["Warning Info"]
    assert "8-way" in rows[2]["Warning Info"]
    assert "90.0% of all warp samples are here, mostly waiting for global" in rows[2]["Warning Info"]


@pytest.mark.parametrize(("only", "numbers"), [("access", ["2", "3"]), ("stall", ["3"]), ("warning", ["2", "3"])])
def test_filters_keep_the_numbering(run, write, tmp_path, only, numbers):
    run("annotate", write(source_page(with_cuda=False)), "--filter", only, "-o", tmp_path / "out.csv")
    assert [row["#"] for row in rows_of(tmp_path / "out.csv")] == numbers


def test_the_terminal_shows_the_hot_lines(run, write):
    out = run("annotate", write(source_page())).out
    assert "scale.cu:4  =tile[i] = in[i];" in out
    assert "S2R" not in out


def test_a_line_rule_is_yaml_like_any_other(run, write):
    rule = "{id: stores, title: t, why: w, detect: {ncu: {when: line.opcode == 'STG', "
    rule += "message: 'ran {{ line.executed }}'}}}"
    folder, page = write(rule, "rules/r.yaml").parent, write(source_page())
    assert "ran 100" in run("annotate", page, "--rules", folder).out
    finding = next(f for f in frx.analyze(page, rules=folder).findings if f.rule == "stores")
    assert (finding.message, finding.locations[0].line) == ("ran 100", 5)


def test_an_input_without_lines_or_an_output_over_the_input_is_refused(run, write):
    run("annotate", write(wide())).refused("--page source")
    page = write(source_page())
    run("annotate", page, "-o", page).refused("is an input")
    assert page.read_text() == source_page()


def test_profile_kernel_is_a_front_for_annotate(replaying_ncu, tmp_path):
    recorded = replaying_ncu("==PROF== Connected\n" + source_page(with_cuda=False))
    flags = ["--ncu_path", os.environ["FRX_NCU"], "--exe_path", "/bin/true", "--filepath", "my kernel.py"]
    assert profile_kernel.main([*flags, "--output_filename", str(tmp_path / "out"), "--filter", "stall"]) == 0
    assert [row["#"] for row in rows_of(tmp_path / "out.csv")] == ["3"]
    words = json.loads(recorded.read_text())
    assert (words[:5], words[-2:]) == (["--set", "full", "--csv", "--page", "source"], ["/bin/true", "my kernel.py"])


def test_source_with_windows_line_ends_and_quotes_keeps_its_lines(run, write):
    page = source_page().replace("in[i];", 'in[i]; // ""q""\r')
    assert 'scale.cu:4  =tile[i] = in[i]; // "q"' in run("annotate", write(page)).out
