constexpr int TILE = 32, ROWS = 8;

// With 33 words per row, a column lies in 32 different banks.
__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int y = threadIdx.y; y < TILE; y += ROWS) tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += ROWS) out[(left + y) * n + top + x] = tile[x][y];
}
