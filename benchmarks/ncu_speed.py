"""CPU time and memory on Nsight Compute files, beside Fournex in the same run. Exits 1 on a missed target."""

from __future__ import annotations

import tempfile
from pathlib import Path

from harness import FRX, SHARED, enlarge, interleaved, measure, peer, verdict

SAMPLE = "a4500-addconst-v1-aos.csv"
TARGETS = {1: (1.0, None), 1_000: (1.5, None), 10_000: (4.0, 250)}  # launches: (times faster, MB)
RUNS = {1: 21, 1_000: 5, 10_000: 3}


def compare_on(path: Path, launches: int, layout: str, fournex: Path) -> bool:
    """Print a row of the table, and return whether its target is met."""
    commands: list[list[str | Path]] = [[*FRX, "analyze", path, "--json"], [fournex, "analyze", path, "--json"]]
    ours, theirs = interleaved(commands, RUNS[launches])
    ratio = theirs.relative
    times_faster, most_mb = TARGETS[launches]
    target = f"{times_faster:g}x"
    is_met = ratio >= times_faster
    if most_mb:
        target += f", under {most_mb} MB"
        is_met = is_met and ours.peak_mb < most_mb
    print(
        f"| {launches:,} {layout}, {path.stat().st_size / 1e6:.2f} MB "
        f"| {ours.cpu_s:.2f} s, {ours.peak_mb:.0f} MB "
        f"| {theirs.cpu_s:.2f} s, {theirs.peak_mb:.0f} MB | {ratio:.2f}x | {target}: {verdict(is_met)} |",
        flush=True,
    )
    return is_met


def main() -> int:
    fournex = peer("fournex", "fournex==0.3.1") / "fournex"
    corpus = SHARED / "corpus" / "ncu"
    measure([*FRX, "analyze", corpus / "raw" / SAMPLE, "--json"])  # fills the caches
    print("| Input | frx | Fournex 0.3.1 | Faster | Target |\n|---|---|---|---|---|")
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for launches in TARGETS:
            for layout, page in (("tall", "details"), ("wide", "raw")):
                path = corpus / page / SAMPLE
                if launches > 1:
                    path = enlarge("ncu", path, Path(folder) / "big.csv", launches)
                met.append(compare_on(path, launches, layout, fournex))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
