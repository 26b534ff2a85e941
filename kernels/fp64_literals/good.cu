// Float literals keep the arithmetic in FP32.
__global__ void logistic(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = in[i];
    for (int round = 0; round < 32; ++round) x = 2.9f * x * (1.0f - x) + 0.001f;
    out[i] = x;
}
