// 16-byte accesses are used only where the pointers allow them.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = 4 * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  const bool aligned = (reinterpret_cast<uintptr_t>(x) | reinterpret_cast<uintptr_t>(y)) % 16 == 0;
  if (aligned && i + 4 <= count) {
    const float4 v = *reinterpret_cast<const float4*>(x + i);
    *reinterpret_cast<float4*>(y + i) = {v.x * s, v.y * s, v.z * s, v.w * s};
  } else {
    for (int64_t k = i; k < i + 4 && k < count; ++k) y[k] = x[k] * s;
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 255) / 256, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
