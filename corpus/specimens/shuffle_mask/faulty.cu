// The mask 0x1F names five lanes, where all 32 take part.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const float own = i < count ? x[i] : 0;
  const float other = __shfl_xor_sync(0x1F, own, 1);  // fault: barrier in nominal
  if ((i ^ 1) < count) y[i ^ 1] = other * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 63) / 64, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
