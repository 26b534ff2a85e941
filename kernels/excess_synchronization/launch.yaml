version: 1
kernel: smooth
grid: [16384]
block: [256]
scalars: {rounds: 64}
seed: 1
buffers:
  in: {dtype: float32, size: 4194304, init: uniform}
  out: {dtype: float32, size: 4194304}
outputs: [out]
tolerance: {rtol: 1e-6, atol: 1e-6}
