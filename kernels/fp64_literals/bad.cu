// The literals are doubles, so each turn converts x, computes in FP64 and converts back.
__global__ void logistic(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = in[i];
    for (int round = 0; round < 32; ++round) x = 2.9 * x * (1.0 - x) + 0.001;
    out[i] = x;
}
