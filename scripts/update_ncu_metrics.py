"""Regenerate gpu_specs/ncu_metrics.txt.gz, the metric names that exist on each chip. Needs ncu, but no GPU.

python scripts/update_ncu_metrics.py [NCU]
"""

import csv
import gzip
import subprocess
import sys
from pathlib import Path

CHIPS = ("tu104", "ga100", "ga102", "ad102", "gh100", "gb100", "gb202", "ga10b", "gb10b", "gb20b", "gb110")
COLLECTIONS = ("profiling", "launch", "occupancy", "source", "device", "warpsampling")


def query(ncu, collection):
    command = [ncu, "--query-metrics", "--query-metrics-collection", collection, "--csv", "--chips", ",".join(CHIPS)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return csv.DictReader(line for line in output.splitlines() if not line.startswith("=="))


def main():
    ncu = sys.argv[1] if len(sys.argv) > 1 else "ncu"
    chips_of = {}
    for collection in COLLECTIONS:
        for row in query(ncu, collection):
            chips_of.setdefault(row["Metric name"], set()).update(chip for chip in CHIPS if row.get(chip, "1"))
    lines = [" ".join(CHIPS)]
    lines += [f"{name} {''.join('01'[chip in chips] for chip in CHIPS)}" for name, chips in sorted(chips_of.items())]
    target = Path(__file__).resolve().parents[1] / "gpu_specs" / "ncu_metrics.txt.gz"
    target.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))
    print(f"{len(chips_of)} names in {target}")


if __name__ == "__main__":
    main()
