// The kernel takes the count as an int, and so writes only a part of an output past 2^31.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int count) {
  const int64_t stride = gridDim.x * blockDim.x;
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    y[i] = x[i] * s;  // fault: unwritten-output in huge
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  const int blocks = count < 1024 * 256 ? count / 256 + 1 : 1024;
  scale<<<blocks, 256, 0, stream>>>(x, s, y, count);  // fault: unwritten-output in huge
  return cudaGetLastError();
}
