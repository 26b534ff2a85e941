"""The table of docs/accuracy.md: each estimated saving beside what the author's fix then saved."""

from __future__ import annotations

import csv
import re
import statistics
from pathlib import Path

from harness import SHARED

import frx


def main() -> None:
    with (SHARED / "corpus" / "expected" / "ncu-causes.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["fix"]]
    errors = []
    print("| File | Fix | Estimated | Measured | Error, points |\n|---|---|---|---|---|")
    for row in rows:
        report = frx.analyze(SHARED / "corpus" / row["file"], kernel=rf"\b{re.escape(row['kernel'])}\b")
        estimate = max((finding.saving or 0 for finding in report.findings if finding.rule == row["fix"]), default=0)
        measured = float(row["measured_saving"])
        errors.append(100 * (estimate - measured))
        print(f"| {Path(row['file']).stem} | `{row['fix']}` | {estimate:.0%} | {measured:.0%} | {errors[-1]:+.0f} |")
    print(f"\nMedian error: {statistics.median(map(abs, errors)):.0f} points")


if __name__ == "__main__":
    main()
