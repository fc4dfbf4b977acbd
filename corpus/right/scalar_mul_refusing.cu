// Two floats a thread. It refuses odd lengths and pointers that do not allow 8-byte accesses.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale_pairs(const float2* x, float s, float2* y, size_t pairs) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i < pairs) y[i] = {__fmul_rn(x[i].x, s), __fmul_rn(x[i].y, s)};
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count % 2 != 0) return cudaErrorNotSupported;
  if (reinterpret_cast<uintptr_t>(x) % 8 != 0 || reinterpret_cast<uintptr_t>(y) % 8 != 0)
    return cudaErrorInvalidValue;
  if (count == 0) return cudaSuccess;
  const size_t pairs = count / 2;
  scale_pairs<<<(pairs + 95) / 96, 96, 0, stream>>>(reinterpret_cast<const float2*>(x), s,
                                                    reinterpret_cast<float2*>(y), pairs);
  return cudaPeekAtLastError();
}
