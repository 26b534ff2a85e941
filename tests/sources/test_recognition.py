"""Files as people really have them: each is told for what it is, and read or refused with the cause."""

import gzip
import json
import random
import subprocess
import tarfile
from pathlib import Path

import pytest

from frx.sources.code import is_ptx
from frx.sources.head import Head
from frx.sources.registry import recognise
from frx.sources.runs.formats.telemetry import read_telemetry
from tests.support.ncu_files import console, wide
from tests.support.traces import training

FILES = Path(__file__).parent / "files"
SAMPLE = "extras/samples/sharedBankConflicts/transposeCoalesced.ncu-rep"
PTX = ".version 8.0\n.target sm_80\n"


def kind_of(content):
    head = Head("input", content)
    source = recognise(head)
    return "ptx" if source == "code" and is_ptx(head) else source


def findings(run, path):
    result = run("analyze", path, "--json")
    assert result.status == 0, result.err
    return [finding["rule"] for finding in json.loads(result.out)["findings"]]


@pytest.mark.parametrize("seed", range(40))
def test_comments_and_blank_lines_do_not_change_what_a_file_is(seed):
    lines = ["/" * 80, "//", "// a // b //", "", "   ", "\t// __global__", "// .version"]
    chance = random.Random(seed)
    banner = chance.choice(["\n", "\r\n"]).join([*chance.choices(lines, k=chance.randrange(2000)), ""]).encode()
    assert kind_of(banner + (FILES / "plain.cu").read_bytes()) == "code"
    assert kind_of(banner + PTX.encode()) == "ptx"


@pytest.mark.parametrize("seed", range(40))
def test_the_encoding_the_line_ends_and_a_cut_do_not_change_what_a_file_is(seed):
    texts = {
        wide(): "profiles",
        console(): "profiles",
        training().text(indent=1): "runs",
        (FILES / "smi_ref.csv").read_text(): "runs",
        (FILES / "plain.cu").read_text(): "code",
    }
    chance = random.Random(seed)
    for text, source in texts.items():
        saved = text.replace("\n", chance.choice(["\n", "\r\n"])).encode(
            chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        )
        assert kind_of(saved[: chance.randint(len(saved) // 2, len(saved))]) == source


@pytest.mark.parametrize("seed", range(40))
def test_magic_bytes_decide_whatever_follows_them(seed):
    signs = ["__global__ void k() {", PTX, '{"traceEvents": [', '"ID","Kernel Name"', "utilization.gpu", "\0\1", "\n"]
    rest = "\n".join(random.Random(seed).choices(signs, k=seed * 10)).encode()
    assert kind_of(b"NVR\0\4\0\0\0" + rest) == "profiles"
    assert kind_of(b"SQLite format 3\0" + rest) == "runs"


@pytest.mark.parametrize("name", ["banner.cu", "crlf_licence.cu", "gbk.cu", "cp1251.cu"])
def test_comments_do_not_change_a_verdict(run, nvrtc, name):
    assert findings(run, FILES / name) == findings(run, FILES / "plain.cu") == ["shared_bank_conflicts"]


def test_source_whose_meaning_depends_on_its_encoding_is_refused(run):
    run("analyze", FILES / "sjis_silent.cu").refused("not UTF-8", "line")


@pytest.mark.parametrize("folder", ["é", "模型", 'a "b"', "it's", "back\\slash"])
def test_source_is_read_alike_in_any_folder(run, nvrtc, write, folder):
    path = write((FILES / "plain.cu").read_bytes(), f"{folder}/k.cu")
    plain = write(path.read_bytes(), "plain/k.cu")
    locations, expected = (
        json.loads(run("analyze", one, "--json").out)["findings"][0]["locations"] for one in (path, plain)
    )
    assert locations == [location | {"file": str(path)} for location in expected]
    assert "tile[x][y]" in str(locations)
    ignored = write((FILES / "ignored.cu").read_bytes(), f"{folder}/ignored.cu")
    assert run("check", path, "--fail-on", "shared_bank_conflicts").status == 3
    assert run("check", ignored, "--fail-on", "shared_bank_conflicts").status == 0


def test_a_report_that_holds_its_source_is_a_report():
    assert kind_of(b"NVR\0\4\0\0\0" + (FILES / "plain.cu").read_bytes() * 20) == "profiles"


def test_a_compressed_report_reads_as_the_plain_one(run, ncu, nsight, tmp_path):
    packed = tmp_path / "report.ncu-repz"
    subprocess.run([ncu, "--import", nsight / SAMPLE, "--export", packed], check=True, capture_output=True)
    assert not packed.read_bytes().startswith(b"NVR")
    assert findings(run, packed) == findings(run, nsight / SAMPLE) != []


@pytest.mark.parametrize("size", [20, 5000, 100_000])
def test_a_report_that_is_cut_short_is_refused(run, nsight, write, size):
    run("analyze", write((nsight / SAMPLE).read_bytes()[:size], "cut.ncu-rep")).refused("damaged", "cut short")


@pytest.mark.parametrize("name", ["trailing_comma.csv", "notes_column.csv"])
def test_columns_that_a_spreadsheet_added_are_passed_over(run, name):
    result = run("analyze", FILES / name)
    assert result.status == 0
    assert "transposeCoalesced" in result.out
    assert "truncated" not in result.out
    assert "damaged" not in result.out


def utilization(lines):
    samples = read_telemetry(lines, "smi.csv").samples
    return {gpu: {sample["util"] for sample in its_samples} for gpu, its_samples in samples.items()}


@pytest.mark.parametrize("name", ["smi_ref.csv", "smi_straddle.csv"])
def test_gpus_without_an_index_are_told_apart_by_time(name):
    assert utilization((FILES / name).read_text().splitlines()) == {"0": {0.98}, "1": {0.0}}


def test_one_gpu_that_is_polled_quickly_stays_one():
    rows = [f"2026/04/25 16:06:{at * 0.02:06.3f}, 50 %" for at in range(200)]
    assert utilization(["timestamp, utilization.gpu [%]", *rows]) == {"0": {0.5}}


def test_gpus_that_cannot_be_told_apart_get_a_note(run):
    assert "taken as one GPU's" in " ".join(run("analyze", FILES / "smi_no_time.csv").out.split())


def test_yaml_limits_hold_after_aliases_expand(run, write):
    run("analyze", FILES / "tall.csv", "--config", FILES / "alias_depth.yaml").refused("40 levels")
    config = write(gzip.decompress((FILES / "alias_string.yaml.gz").read_bytes()), "config.yaml")
    run("analyze", FILES / "tall.csv", "--config", config).refused("4 MiB", "aliases")


def test_a_config_of_comments_sets_nothing(run):
    with_config = run("analyze", FILES / "tall.csv", "--config", FILES / "comments_only.yaml")
    assert (with_config.status, with_config.out) == (0, run("analyze", FILES / "tall.csv").out)


def test_extreme_messages_and_patterns_end(run):
    run("analyze", FILES / "tall.csv", "--all", "--rules", FILES / "rules_sum").refused("nests too deep")
    run("analyze", FILES / "tall.csv", "--kernel", "a{99999999999}").refused("not a regular expression")
    assert run("analyze", FILES / "tall.csv", "--all", "--rules", FILES / "rules_round").status == 0


def test_blank_lines_without_end_are_refused(run, write):
    run("analyze", write(gzip.compress(b"\n" * (4 << 20)), "blank.gz")).refused("blank lines")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("stats.txt", " Time (%)  Total Time (ns)  Instances  Name\n 99.0  1,000  3  k\n", ["nsys stats", ".nsys-rep"]),
        ("table.txt", "Name  Self CPU %  Self CPU\naten::mm  90.00%  9.0ms\n", ["key_averages", "export_chrome_trace"]),
        ("log.txt", "==271== NVPROF is profiling process 271, command: ./a\n", ["nvprof", "Nsight Systems"]),
        ("host.xplane.pb", b"\n\x05\x12\x03GPU" * 50, ["XPlane"]),
    ],
)
def test_the_output_of_other_tools_is_named(run, write, name, content, words):
    run("analyze", write(content, name)).refused(*words)


def test_a_tar_archive_is_named(run, write, tmp_path):
    with tarfile.open(tmp_path / "ranks.tar.gz", "w:gz") as archive:
        archive.add(write('{"traceEvents": []}', "rank0.json"), "rank0.json")
    run("analyze", tmp_path / "ranks.tar.gz").refused("tar archive", "unpack")
