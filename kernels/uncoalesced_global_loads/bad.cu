// threadIdx.x walks the rows, so the threads of a warp are a whole row apart.
__global__ void scale(const float *in, float *out, float factor, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) out[row * n + column] = factor * in[row * n + column];
}
