version: 1
architecture: ampere
extends: base
chips: [ga100, ga102]
# The base limits were set on Ampere. GA100 and GA10x differ in FP64 rate and warps per SM, which gpu_specs holds.
