import contextlib
import gzip
import json
import sqlite3

import pytest

import frx
from tests.sources.runs.reports import totals

pytestmark = pytest.mark.usefixtures("any_chunk_size")


@pytest.fixture
def export(tmp_path):
    """The tables that frx reads, with one NVTX range around two launches, and no table for copies."""
    with sqlite3.connect(path := tmp_path / "report.sqlite") as database:
        thread = 9 << 24 | 9
        database.executescript(f"""
            CREATE TABLE StringIds(id, value);
            INSERT INTO StringIds VALUES (1, 'scale(float *)'), (2, 'cudaLaunchKernel_v7000');
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(
                start, end, deviceId, streamId, globalPid, correlationId, demangledName);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
                VALUES (5000, 9000, 0, 7, {9 << 24}, 1, 1), (9100, 20000, 0, 7, {9 << 24}, 2, 1);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId);
            INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1000, 2000, {thread}, 1, 2), (3000, 4000, {thread}, 2, 2);
            CREATE TABLE NVTX_EVENTS(start, end, globalTid, text);
            INSERT INTO NVTX_EVENTS VALUES (0, 4500, {thread}, 'solve'), (10, NULL, {thread}, 'a mark');
        """)
    database.close()
    return path


def test_an_nsys_export_is_read_and_converted(run, write, export, tmp_path):
    report = frx.analyze(write(gzip.compress(export.read_bytes()), "packed"))
    assert (totals(report), report.kernels[0].annotation) == ([(2, 14.9e-6, 14.9e-6, 15e-6)], "solve")
    assert run("convert", export).out.strip() == str(tmp_path / "report.json.gz")
    events = json.loads(gzip.decompress((tmp_path / "report.json.gz").read_bytes()))["traceEvents"]
    assert [(e["name"], e["ts"], e["dur"]) for e in events if e.get("cat") == "gpu_user_annotation"] == [
        ("solve", 5, 15)
    ]
    assert sorted(event["ph"] for event in events if "id" in event) == ["f"] * 3 + ["s"] * 3
    assert totals(frx.analyze(tmp_path / "report.json.gz")) == totals(report)
    run("analyze", write(export.read_bytes()[:5000], "cut.sqlite")).refused("damaged or truncated")


def test_a_report_needs_nsys(run, write, monkeypatch):
    monkeypatch.setenv("FRX_NSYS", "")
    run("analyze", write(b"NVIDIA Tegra Profiler Report 1\n\0", "r.nsys-rep")).refused("nsys export --type sqlite")


def changed(export, script):
    with contextlib.closing(sqlite3.connect(export)) as database:
        database.executescript(script)
    return export


@pytest.mark.parametrize(
    "cells",
    ["0.5, 8, 0, 108, 1", "'A GPU', 8, -1, 108, 1", "'A GPU', 'x', NULL, 108, 1", "'A GPU', 8, 0, 'x', x''"],
    ids=["name", "minor", "major", "sizes"],
)
def test_gpu_properties_of_the_wrong_type_are_unknown(export, cells):
    script = f"""
        CREATE TABLE TARGET_INFO_GPU(id, name, computeMajor, computeMinor, smCount, totalMemory);
        INSERT INTO TARGET_INFO_GPU VALUES (0, {cells});
    """
    assert totals(frx.analyze(changed(export, script))) == [(2, 14.9e-6, 14.9e-6, 15e-6)]


def test_an_event_at_an_impossible_time_is_left_out(export):
    script = f"UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = {1 - 2**63} WHERE correlationId = 2"
    assert totals(frx.analyze(changed(export, script))) == [(1, 4e-6, 4e-6, 4e-6)]


def test_text_in_place_of_a_number_is_refused(run, export):
    run("analyze", changed(export, "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 'x'")).refused("damaged")


def test_a_damaged_schema_is_refused(run, write, export):
    damaged = export.read_bytes().replace(b"CREATE TABLE NVTX", b"CREATE T\xffBLE NVTX")
    run("analyze", write(damaged, "damaged.sqlite")).refused("damaged")
