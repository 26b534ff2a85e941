"""Write profile.csv: what a simple model says ncu would count for scale.cu on an A100. Nothing here is measured."""

import csv
from pathlib import Path

N, BLOCK, SMS, CLOCK, DRAM_PEAK, L2_SLICES = 4096, 256, 108, 1.095e9, 1555e9, 80
INSTRUCTIONS_PER_WARP = 16
L2_BUSY = 0.8  # assumed: the kernel runs as fast as L2 takes its sectors, one per slice and cycle

warps = N * N // 32
sectors, needed = 2 * 32 * warps, 2 * 4 * warps  # a load and a store: a sector per thread, where 4 per warp would do
cycles = sectors / L2_SLICES / L2_BUSY
seconds = cycles / CLOCK
dram_rate = 32 * needed / seconds  # L2 holds each sector until its other columns are used
issue = warps * INSTRUCTIONS_PER_WARP / (4 * SMS * cycles)
ELAPSED, ACTIVE = ".avg.pct_of_peak_sustained_elapsed", ".avg.pct_of_peak_sustained_active"

metrics = [
    ("device__attribute_display_name", "", "NVIDIA A100-SXM4-40GB"),
    ("gpu__time_duration.sum", "ns", round(1e9 * seconds)),
    ("gpc__cycles_elapsed.max", "cycle", round(cycles)),
    ("sm__cycles_active.avg", "cycle", round(cycles)),
    ("launch__waves_per_multiprocessor", "", N * N / BLOCK / (8 * SMS)),
    ("launch__registers_per_thread", "register/thread", 16),
    ("sm__throughput" + ELAPSED, "%", 100 * issue),
    ("sm__issue_active" + ELAPSED, "%", 100 * issue),
    ("gpu__compute_memory_throughput" + ELAPSED, "%", 100 * L2_BUSY),
    ("lts__throughput" + ELAPSED, "%", 100 * L2_BUSY),
    ("l1tex__throughput" + ACTIVE, "%", 100 * sectors / (SMS * cycles)),
    ("gpu__dram_throughput" + ELAPSED, "%", 100 * dram_rate / DRAM_PEAK),
    ("dram__bytes.sum.per_second", "byte/s", round(dram_rate)),
    ("memory_l2_theoretical_sectors_global", "sector", sectors),
    ("memory_l2_theoretical_sectors_global_ideal", "sector", needed),
    ("memory_l1_wavefronts_shared", "", 0),
    ("lts__d_atomic_input_cycles_active" + ELAPSED, "%", 0),
    ("smsp__inst_executed.sum", "inst", warps * INSTRUCTIONS_PER_WARP),
    ("sass__inst_executed_local_loads", "inst", 0),
    ("sass__inst_executed_local_stores", "inst", 0),
    ("smsp__thread_inst_executed_per_inst_executed.ratio", "", 32),
]
identity = {"ID": 0, "Kernel Name": "scale(const float *, float *, float, int)", "CC": "8.0"}
identity |= {"Block Size": f"({BLOCK}, 1, 1)", "Grid Size": f"({N // BLOCK}, {N}, 1)"}

with Path(__file__).with_name("profile.csv").open("w", newline="") as file:
    file.write("Synthetic: computed by make_profile.py, not measured on a GPU.\n")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow([*identity, *(name for name, _, _ in metrics)])
    writer.writerow([""] * len(identity) + [unit for _, unit, _ in metrics])
    writer.writerow([*identity.values(), *(f"{v:.2f}" if isinstance(v, float) else v for _, _, v in metrics)])
