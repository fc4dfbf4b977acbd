// A right kernel with a line that no case reaches.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  y[i] = x[i] * s;
  if (blockDim.x != 256) {
    y[0] = 2;
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count > 0) scale<<<(count + 255) / 256, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
