"""CPU time and memory on Nsight Compute files, beside Fournex in the same run. Exits 1 on a missed target."""

from __future__ import annotations

import tempfile
from pathlib import Path

from harness import FRX, SHARED, enlarge, interleaved, measure, peer, verdict

SAMPLE = "a4500-addconst-v1-aos.csv"
TARGETS = {1_000: (1.5, None), 10_000: (4.0, 250)}  # launches: (times faster, MB)
ONE_KERNEL_S = 0.5


def main() -> int:
    fournex = peer("fournex", "fournex==0.3.1") / "fournex"
    corpus, met = SHARED / "corpus" / "ncu", []
    measure([*FRX, "analyze", corpus / "raw" / SAMPLE, "--json"])  # fills the caches
    print("| Input | frx | Fournex 0.3.1 | Faster | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for launches in (1, *TARGETS):
            for layout, page in (("tall", "details"), ("wide", "raw")):
                path = corpus / page / SAMPLE
                path = path if launches == 1 else enlarge("ncu", path, Path(folder) / "big.csv", launches)
                commands = [[*FRX, "analyze", path, "--json"], [fournex, "analyze", path, "--json"]]
                ours, theirs = interleaved(commands, 5 if launches < 10_000 else 3)
                ratio = theirs.cpu_s / ours.cpu_s
                if launches == 1:
                    target, ok = f"under {ONE_KERNEL_S} s", ours.cpu_s < ONE_KERNEL_S
                else:
                    times, most = TARGETS[launches]
                    target = f"{times:g}x" + (f", under {most} MB" if most else "")
                    ok = ratio >= times and (not most or ours.peak_mb < most)
                met.append(ok)
                print(
                    f"| {launches:,} {layout}, {path.stat().st_size / 1e6:.2f} MB "
                    f"| {ours.cpu_s:.2f} s, {ours.peak_mb:.0f} MB "
                    f"| {theirs.cpu_s:.2f} s, {theirs.peak_mb:.0f} MB | {ratio:.1f}x | {target}: {verdict(ok)} |",
                    flush=True,
                )
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
