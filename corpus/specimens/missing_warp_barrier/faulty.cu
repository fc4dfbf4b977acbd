// Neighbouring lanes swap values through shared memory, trusting the warp to run in lockstep.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  __shared__ float tile[64];
  tile[threadIdx.x] = i < count ? x[i] : 0;                   // fault: race in nominal
  if ((i ^ 1) < count) y[i ^ 1] = tile[threadIdx.x ^ 1] * s;  // fault: race in nominal
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 63) / 64, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
