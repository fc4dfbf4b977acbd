// Each block also writes the first element of the next one.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * 64 + threadIdx.x;
  if (i < count) y[i] = x[i] * s;  // fault: race in shapes
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 63) / 64, 65, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
