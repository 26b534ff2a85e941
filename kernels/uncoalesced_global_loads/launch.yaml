version: 1
kernel: scale
grid: [128, 512]
block: [32, 8]
scalars: {factor: 2.5, n: 4096}
seed: 1
buffers:
  in: {dtype: float32, size: 16777216, init: uniform}
  out: {dtype: float32, size: 16777216}
outputs: [out]
tolerance: {rtol: 0, atol: 0}
