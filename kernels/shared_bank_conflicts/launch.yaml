version: 1
kernel: transpose
grid: [128, 128]
block: [32, 8]
scalars: {n: 4096}
seed: 1
buffers:
  in: {dtype: float32, size: 16777216, init: uniform}
  out: {dtype: float32, size: 16777216}
outputs: [out]
tolerance: {rtol: 0, atol: 0}
