# Limits per SM for each compute capability, as NVIDIA's occupancy calculator (ncu_occupancy) reports them.
#   chip        as ncu calls it. For one that ncu_metrics.txt.gz lacks, only what all chips have is asked for
#   fp32_lanes  FP32 results per SM and cycle
#   fp64_ratio  FP32 rate over FP64 rate; left out where it is not established
version: 1
capabilities:
  "7.0": {family: volta, chip: gv100, warps: 64, blocks: 32, shared_bytes: 98304, shared_unit: 256, shared_reserved: 0,
          carve_outs_kib: [0, 8, 16, 32, 64, 96], fp32_lanes: 64, fp64_ratio: 2}
  "7.5": {family: turing, chip: tu104, warps: 32, blocks: 16, shared_bytes: 65536, shared_unit: 256,
          shared_reserved: 0, carve_outs_kib: [32, 64], fp32_lanes: 64, fp64_ratio: 32}
  "8.0": {family: ampere, chip: ga100, warps: 64, blocks: 32, shared_bytes: 167936, shared_unit: 128,
          shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164], fp32_lanes: 64, fp64_ratio: 2}
  "8.6": {family: ampere, chip: ga102, warps: 48, blocks: 16, shared_bytes: 102400, shared_unit: 128,
          shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100], fp32_lanes: 128, fp64_ratio: 64}
  "8.7": {family: ampere, chip: ga10b, warps: 48, blocks: 16, shared_bytes: 167936, shared_unit: 128,
          shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164], fp32_lanes: 128}
  "8.9": {family: ada, chip: ad102, warps: 48, blocks: 24, shared_bytes: 102400, shared_unit: 128,
          shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100], fp32_lanes: 128, fp64_ratio: 64}
  "9.0": {family: hopper, chip: gh100, warps: 64, blocks: 32, shared_bytes: 233472, shared_unit: 128,
          shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164, 196, 228], fp32_lanes: 128,
          fp64_ratio: 2}
  "10.0": {family: blackwell, chip: gb100, warps: 64, blocks: 32, shared_bytes: 233472, shared_unit: 128,
           shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164, 196, 228], fp32_lanes: 128,
           fp64_ratio: 2}
  "10.3": {family: blackwell, chip: gb110, warps: 64, blocks: 32, shared_bytes: 233472, shared_unit: 128,
           shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164, 196, 228], fp32_lanes: 128}
  "11.0": {family: blackwell, chip: gb10b, warps: 48, blocks: 24, shared_bytes: 233472, shared_unit: 128,
           shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100, 132, 164, 196, 228], fp32_lanes: 128}
  "12.0": {family: blackwell, chip: gb202, warps: 48, blocks: 24, shared_bytes: 102400, shared_unit: 128,
           shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100], fp32_lanes: 128, fp64_ratio: 64}
  "12.1": {family: blackwell, chip: gb20b, warps: 48, blocks: 24, shared_bytes: 102400, shared_unit: 128,
           shared_reserved: 1024, carve_outs_kib: [0, 8, 16, 32, 64, 100], fp32_lanes: 128}
