version: 1
kernel: mix
grid: [1024]
block: [256]
scalars: {rounds: 8}
seed: 1
buffers:
  in: {dtype: float32, size: 12582912, init: uniform}
  out: {dtype: float32, size: 262144}
outputs: [out]
tolerance: {rtol: 1e-5, atol: 1e-6}
