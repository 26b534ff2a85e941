// Scales a row-major matrix. threadIdx.x walks the rows, so the threads of a warp are a whole row apart.
__global__ void scale(const float *in, float *out, float factor, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y;
    if (row < n) out[row * n + column] = factor * in[row * n + column];
}

int main() {
    const int n = 4096;
    float *in, *out;
    cudaMalloc(&in, sizeof(float) * n * n);
    cudaMalloc(&out, sizeof(float) * n * n);
    cudaMemset(in, 0, sizeof(float) * n * n);
    scale<<<dim3(n / 256, n), 256>>>(in, out, 2.0f, n);
    return cudaDeviceSynchronize() != cudaSuccess;
}
