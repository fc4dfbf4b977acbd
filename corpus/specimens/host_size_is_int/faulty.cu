// The host code keeps the size in an int, and so launches too little, or nothing, past 2^31.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  const int size = count;  // fault: unwritten-output in huge, at no line
  if (size > 0) scale<<<(size - 1) / 256 + 1, 256, 0, stream>>>(x, s, y, size);
  return cudaGetLastError();
}
