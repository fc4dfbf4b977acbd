// The launch goes to the null stream, whatever stream the caller gave.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 63) / 64, 64>>>(x, s, y, count);  // fault: stream in streams
  return cudaGetLastError();
}
