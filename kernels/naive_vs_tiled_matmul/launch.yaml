version: 1
kernel: matmul
grid: [64, 64]
block: [16, 16]
scalars: {n: 1024}
seed: 1
buffers:
  a: {dtype: float32, size: 1048576, init: uniform}
  b: {dtype: float32, size: 1048576, init: uniform}
  c: {dtype: float32, size: 1048576}
outputs: [c]
tolerance: {rtol: 1e-4, atol: 1e-4}
