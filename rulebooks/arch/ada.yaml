version: 1
architecture: ada
extends: base
chips: [ad102]
limits:
  low_occupancy:
    value: 0.33
    why: An SM gets about 7 GB/s of DRAM and an L2 twelve times Ampere's, so four warps per scheduler cover its loads.
