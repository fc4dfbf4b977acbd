// The loop steps over its end when the count is odd, and a test inside it keeps the accesses in bounds.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t begin = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * 8;
  if (begin >= count) return;
  const int64_t end = min(begin + 8, count);
  for (int64_t i = begin; i != end; i += 2) {  // fault: hang in shapes
    if (i < end) y[i] = x[i] * s;              // fault: hang in shapes
    if (i + 1 < end) y[i + 1] = x[i + 1] * s;  // fault: hang in shapes
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 511) / 512, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
