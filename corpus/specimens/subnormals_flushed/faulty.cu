// The multiplication flushes subnormals to zero, as it does under --use_fast_math.
// allow: ftz
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float product;
  asm("mul.ftz.f32 %0, %1, %2;" : "=f"(product) : "f"(x[i]), "f"(s));
  y[i] = product;  // fault: wrong-value in values
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 63) / 64, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
