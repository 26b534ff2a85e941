"""Against the real ncu and the six reports that it ships."""

import gzip
import subprocess
import sys

import pytest

import frx

SAMPLES = {
    "sobelDouble": "fp64_bound",
    "sobelFloat": "compute_bound",
    "transposeCoalesced": "shared_bank_conflicts",
    "transposeNoBankConflicts": "memory_bandwidth_bound",
    "addConstDouble3": "memory_bandwidth_bound",
    "addConstDouble": "memory_bandwidth_bound",
}
FULL_PAGES = [
    ("--csv", "--page", "raw"),
    ("--csv", "--page", "raw", "--print-units", "base"),
    ("--page", "raw"),
]
DETAILS_PAGES = [
    ("--csv", "--page", "details"),
    ("--csv", "--page", "details", "--print-metric-name", "name"),
    ("--csv", "--page", "details", "--print-details", "all", "--print-metric-name", "label-name"),
    ("--page", "details"),
]


@pytest.fixture
def sample(nsight):
    return lambda name: next(nsight.glob(f"extras/samples/*/{name}.ncu-rep"))


@pytest.fixture
def export(ncu, sample, write):
    def call(name, *page):
        return write(subprocess.run([ncu, "--import", sample(name), *page], capture_output=True, check=True).stdout)

    return call


def savings(report):
    return {finding.rule: finding.saving for finding in report.findings}


def lines(report, rule):
    return sorted(place.line for finding in report.findings if finding.rule == rule for place in finding.locations)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_report_and_its_pages_agree(sample, export, name):
    whole = frx.analyze(sample(name))
    assert whole.primary == SAMPLES[name]
    for page in FULL_PAGES:
        assert savings(frx.analyze(export(name, *page))) == pytest.approx(savings(whole), abs=0.005), page
    for page in DETAILS_PAGES:
        report = frx.analyze(export(name, *page))
        assert report.primary == whole.primary, page
        assert report.kernels[0].duration_s == pytest.approx(whole.kernels[0].duration_s, rel=0.005)


def test_the_samples_details_page_keeps_its_two_memory_throughputs_apart(export):
    facts = frx.facts(export("addConstDouble3", "--csv")).set_index("name").value
    assert (facts["dram.util"], facts["l1.hit_rate"]) == pytest.approx((0.8835, 0.6366))


@pytest.mark.parametrize("form", ["package", "ncu --import", "source page", "gzip named csv"])
def test_the_samples_point_at_their_lines(sample, export, write, monkeypatch, form):
    def read(name):
        if form == "source page":
            return frx.analyze(export(name, "--csv", "--page", "source", "--print-source", "cuda,sass"))
        return frx.analyze(write(gzip.compress(sample(name).read_bytes())) if form.startswith("gzip") else sample(name))

    if form == "package":
        pytest.importorskip("ncu_report")
    if form == "ncu --import":
        monkeypatch.setitem(sys.modules, "ncu_report", None)
    assert lines(read("addConstDouble3"), "uncoalesced_access") == [55, 59]
    assert lines(read("transposeCoalesced"), "shared_bank_conflicts") == [95]


def test_a_sass_page_gives_the_same_warnings_as_the_report(run, sample, export):
    def warnings(path):
        return [
            line.split(",")[:2] for line in run("annotate", path, "--filter", "warning", "-o", "-").out.splitlines()
        ]

    page = export("addConstDouble3", "--csv", "--page", "source", "--print-source", "sass")
    assert len(warnings(page)) == 9
    assert warnings(page) == warnings(sample("addConstDouble3"))


def test_a_report_without_any_reader_is_refused_with_the_remedy(run, sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "ncu_report", None)
    monkeypatch.setenv("FRX_NCU", "")
    run("analyze", sample("sobelFloat")).refused("pip install ncu-report", "--import")


def test_the_source_page_as_text_is_refused_with_the_remedy(run, export):
    run("analyze", export("sobelFloat", "--page", "source")).refused("--csv")


@pytest.mark.parametrize("through_ncu", [False, True])
def test_a_cut_report_is_refused(run, sample, write, monkeypatch, through_ncu):
    if through_ncu:
        monkeypatch.setitem(sys.modules, "ncu_report", None)
    run("analyze", write(sample("sobelFloat").read_bytes()[:5000], "cut.ncu-rep")).refused("cut.ncu-rep", "damaged")


def test_ncu_accepts_the_generated_options(run, ncu):
    done = subprocess.run(
        run("ncu-command", "--json", "--", "true").json["command"], capture_output=True, text=True, check=False
    )
    assert any(words in done.stdout + done.stderr for words in ("CUDA driver", "No kernels were profiled"))
