version: 1
kernel: transpose
block: [32, 8]
grid: [n / TILE, n / TILE]
scalars: {n: 4096}
buffers:
  in: {dtype: float32, size: n * n}
  out: {dtype: float32, size: n * n}
outputs: [out]
tolerance: 0
params:
  block: [[16, 16], [32, 8], [32, 32], [64, 8], [64, 32]]
  macros: {TILE: [16, 32, 64], PAD: [0, 1]}
restrictions:
  - block.x == TILE
