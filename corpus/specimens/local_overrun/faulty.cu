// Each thread stages up to eight elements in an array of seven.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t begin = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * 8;
  const int64_t length = min(count - begin, int64_t{8});
  float staged[7];
#pragma unroll 1
  for (int k = 0; k < length; ++k) staged[k] = x[begin + k];  // fault: out-of-bounds in nominal
#pragma unroll 1
  for (int k = 0; k < length; ++k) y[begin + k] = staged[k] * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 511) / 512, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
