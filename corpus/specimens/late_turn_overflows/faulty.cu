// The loop counts in 64 bits but hands its index on as an int, which turns negative only after many turns.
#include <cuda_runtime.h>

#include <cstdint>

__device__ void scale_one(const float* x, float s, float* y, int i) {
  y[i] = x[i] * s;  // fault: out-of-bounds in huge
}

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) scale_one(x, s, y, i);
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  scale<<<4, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
