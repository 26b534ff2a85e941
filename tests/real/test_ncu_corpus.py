"""Against profiles that other people saved."""

import csv
import json

import jsonschema
import pytest

import frx
from tests.support.ncu_files import table, verdicts
from tests.support.places import ROOT, SHARED

RAW = sorted((SHARED / "corpus" / "ncu" / "raw").glob("*.csv"))
SCHEMA = json.loads((ROOT / "frx" / "report" / "report.schema.json").read_text())
OCCUPANCY_SECTION = ("launch__occupancy_", "sm__maximum_warps", "sm__warps_active")


@pytest.mark.parametrize("path", RAW, ids=lambda path: path.stem)
def test_an_export_cut_to_what_ncu_command_asks_for_gives_the_same_verdicts(run, write, path):
    whole = frx.analyze(path)
    jsonschema.validate(whole.to_dict(), SCHEMA)
    with path.open(newline="") as file:
        rows = [row for row in csv.reader(file) if len(row) > 10]
    for target in ([], ["--gpu-model", f"sm_{whole.gpus[0].cc.replace('.', '')}"]):
        asked = run("ncu-command", "--json", *target).json["metrics"]
        kept = [
            at
            for at, name in enumerate(rows[0])
            if "_" not in name or name in asked or name.startswith(OCCUPANCY_SECTION)
        ]
        cut = frx.analyze(write(table([row[at] for at in kept] for row in rows)))
        if "sm__throughput.avg.pct_of_peak_sustained_elapsed" in rows[0]:  # else it never held what is asked for
            assert [k.primary for k in cut.kernels] == [k.primary for k in whole.kernels]
            # Without a target, the command cannot ask for the one counter that shows a nearly idle tensor kernel.
            assert verdicts(cut) == verdicts(whole) or (not target and "wmma" in path.name)


def test_the_command_uses_only_counters_of_nvidias_chip_table(run, corpus):
    with (corpus.parent / "reference" / "ncu-metrics-by-chip.csv").open(newline="") as file:
        everywhere = {row[0] for row in csv.reader(file) if all(row[3:])}
    asked = {metric.partition(".")[0] for metric in run("ncu-command", "--json").json["metrics"]}
    assert not [
        name for name in asked - everywhere if not name.startswith(("launch__", "device__", "sass__", "memory_l"))
    ]
