// threadIdx.x walks the columns, so a warp reads and writes 128 adjacent bytes.
__global__ void scale(const float *in, float *out, float factor, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) out[row * n + column] = factor * in[row * n + column];
}
