// The counter of the grid-stride loop is an int, which turns negative past 2^31.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int stride = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    y[i] = x[i] * s;  // fault: out-of-bounds in huge
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  const int64_t blocks = count / 256 + 1;
  scale < <<blocks<1024 ? blocks : 1024, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
