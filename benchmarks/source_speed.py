"""CPU time to compile and judge each kernel of kernels/, beside a start-up of frx. Exits 1 on a missed target."""

from __future__ import annotations

from harness import FRX, ROOT, interleaved, measure, verdict

TARGET_S = 2.0


def main() -> int:
    sources = sorted((ROOT / "kernels").glob("*/*.cu"))
    commands = [[*FRX, "analyze", source, "--gpu-model", "H100", "--with-ptx"] for source in sources]
    measure(commands[0])  # fills the caches
    start, *costs = interleaved([[*FRX, "rules", "list"], *commands], 3)
    for source, cost in zip(sources, costs, strict=True):
        name = f"{source.parent.name}/{source.name}"
        print(f"{name:36} {cost.cpu_s:.2f} s, {cost.cpu_s / start.cpu_s:.1f}x a start-up, {cost.peak_mb:.0f} MB")
    met = max(cost.cpu_s for cost in costs) < TARGET_S
    print(f"Each under {TARGET_S:g} s: {verdict(met)}")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
