#ifndef TILE
#define TILE 32
#endif
#ifndef PAD
#define PAD 0
#endif

// The block is TILE threads wide, and each thread moves TILE / blockDim.y elements.
__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[TILE][TILE + PAD];
    int x = threadIdx.x, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) out[(left + y) * n + top + x] = tile[x][y];
}
