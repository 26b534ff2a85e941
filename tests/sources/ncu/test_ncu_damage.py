"""Input that is partly or wholly unusable."""

import gzip
import random
import re

import pytest

import frx
from frx.sources import stream
from tests.support.ncu_files import LAYOUTS, STRIDED, Launch, console, source_page, tall, wide

NO_PERMISSION = (
    "==PROF== Connected to process 1 (/x)\n==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\nok\n"
)
UNUSABLE = {
    "empty": ("", ["is empty"]),
    "header only": (tall().splitlines()[0] + "\n", ["no kernels"]),
    "no permission": (NO_PERMISSION, ["ERR_NVGPUCTRPERM", "permission", "sudo", "SYS_ADMIN", "WSL2"]),
    "no kernels": ("==WARNING== No kernels were profiled.\n", ["No kernels were profiled", "filters"]),
    "application error": ("==ERROR== The application returned an error code (11).\n", ["error code (11)", "container"]),
    "unrelated": ("name,age\nAda,36\nAlan,41\n", ["no table of"]),
    "random bytes": (random.Random(0).randbytes(5000), ["binary"]),
    "a pdf": (b"%PDF-1.4\n", ["it is a PDF"]),
}


def note_ids(report):
    return [note.id for note in report.notes]


@pytest.mark.parametrize("kind", UNUSABLE)
def test_every_command_refuses_with_the_cause(run, write, tmp_path, kind):
    content, words = UNUSABLE[kind]
    path, brief = write(content), tmp_path / "brief"
    for command in (["analyze"], ["profile", "--ncu"], ["explain", "--out", brief], ["facts"], ["annotate"]):
        run(*command, path).refused(*words)
    assert not brief.exists()


def test_a_missing_file_and_a_directory_are_refused(run, tmp_path):
    run("analyze", tmp_path / "nothing.csv").refused("does not exist")
    run("profile", "--ncu", tmp_path).refused("directory")


def test_warnings_and_errors_beside_data_become_notes(write):
    log = "==WARNING== Could not deploy to /home/someone/Documents\n"
    log += "==ERROR== The application returned an error code (9).\n"
    report = frx.analyze(write(log + 'Result, ok "done\n' + wide()))
    assert report.primary == "uncoalesced_access"
    assert {"ncu_warning", "ncu_error"} <= {*note_ids(report)}
    assert "someone" not in str(report.notes)


def test_stray_conflicts_are_no_verdict(write):
    report = frx.analyze(write(wide(Launch({"ns": 50_000, "conflicts": 2000, "served": 5_000_000, "excess": 0}))))
    assert "shared_bank_conflicts" in report.kernels[0].ruled_out


def test_an_impossible_value_is_not_measured(write):
    report = frx.analyze(write(wide(Launch(STRIDED | {"achieved": 76_444_571}))))
    assert {m.fact: m.mark for m in report.kernels[0].metrics}["occupancy.achieved"] == "missing"
    assert "impossible_values" in note_ids(report)


@pytest.mark.parametrize("layout", [tall, wide, console])
@pytest.mark.parametrize("cut", [40, 100, 125])
def test_truncation_is_said(write, layout, cut):
    report = frx.analyze(write(layout(*[Launch()] * 3)[:-cut]))
    assert "truncated_input" in note_ids(report)
    assert report.primary == "uncoalesced_access"
    assert report.confidence != "high"


def test_a_cut_gzip_gives_what_came_before(write):
    packed = gzip.compress(wide(*(Launch(STRIDED | {"ns": 10**6 + at**3}) for at in range(300))).encode())
    report = frx.analyze(write(packed[: len(packed) // 2]))
    assert 0 < report.kernels[0].launches < 300
    assert "truncated_input" in note_ids(report)


@pytest.mark.parametrize("cell", ["nan", "n/a", "inf", "-nan"])
def test_nan_is_not_measured_and_long_names_load(run, write, cell):
    report = run("analyze", "--json", write(wide(Launch(STRIDED | {"ns": cell}, "k" * 200_000)))).json
    assert (report["kernels"][0]["duration_s"], len(report["kernels"][0]["name"])) == (None, 200_000)
    assert "unmeasured_values" in [note["id"] for note in report["notes"]]


@pytest.mark.parametrize(("limit", "wanted"), [("MAX_LINE", "has a line of over"), ("MAX_BYTES", "holds over")])
def test_input_past_a_limit_is_refused(run, write, monkeypatch, limit, wanted):
    monkeypatch.setattr(stream, limit, 1 << 20)
    run("analyze", write(gzip.compress(b"0" * (4 << 20)))).refused(wanted)


@pytest.mark.parametrize("seed", range(150))
def test_mutated_input_never_gives_a_traceback(run, write, seed):
    rng = random.Random(seed)
    text = source_page(seed % 2) if seed % 5 == 0 else rng.choice(LAYOUTS)(Launch(), Launch())
    pieces = re.split(r'([",\n]| +)', text)
    for _ in range(rng.randint(1, 12)):
        junk = [
            "",
            '"',
            ",",
            "\n",
            "\0",
            "-1",
            "0",
            "1e308",
            "1e-320",
            "nan",
            "9" * 400,
            "\u0663",
            "(",
            rng.choice(pieces),
        ]
        pieces[rng.randrange(len(pieces))] = rng.choice(junk)
    path = write("".join(pieces)[: rng.choice([None, None, rng.randrange(len(text))])])
    for words in (["analyze", "--all"], ["analyze", "--json"], ["annotate"]):
        result = run(*words, path)
        assert result.status == 0 or (result.status == 1 and result.err.startswith("frx: "))


@pytest.mark.parametrize(
    "line",
    ["a__" * 300_000 + ",Kernel Name!", '"Kernel Name","' * 60_000 + '"Metric Name"', "x [" * 300_000 + ",ID"],
    ids=["underscores", "titles", "brackets"],
)
def test_a_long_line_that_is_nearly_a_header_is_passed_over(write, line):
    assert frx.analyze(write(f"{line}\n{wide()}")).primary == "uncoalesced_access"


@pytest.mark.parametrize("name", ["_ZN" + "1a" * 300_000, "k<" * 300_000, "a" * 600_000], ids=lambda name: name[:6])
def test_a_huge_kernel_name_is_compared_like_any_other(run, write, name):
    path = write(wide(Launch(name=name), Launch(name=f"{name}2")))
    assert run("compare", path, write(wide(Launch(name=f"{name}3")), "after.csv")).status == 0


def test_a_flood_of_blank_lines_after_a_table_is_refused(run, write):
    run("analyze", write(gzip.compress(wide().encode() + b"\n" * (8 << 20)))).refused("nothing but blanks")
