constexpr int LIVE = 48;

// Four blocks on an SM leave each thread 64 registers, which hold everything.
__global__ void __launch_bounds__(256, 4) mix(const float *in, float *out, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    float state[LIVE];
#pragma unroll
    for (int k = 0; k < LIVE; ++k) state[k] = in[k * threads + i];
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int k = 0; k < LIVE; ++k) state[k] = 0.5f * state[k] + 0.25f * state[(k + 7) % LIVE];
    }
    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k < LIVE; ++k) sum += state[k];
    out[i] = sum;
}
