// One barrier, between the store to the tile and the load of a neighbour's value.
__global__ void smooth(const float *in, float *out, int rounds) {
    __shared__ float tile[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    tile[t] = in[i];
    __syncthreads();
    float value = tile[t] + tile[(t + 1) % 256];
    for (int round = 0; round < rounds; ++round) {
        value = 0.5f * value + 0.25f;
    }
    out[i] = value;
}
