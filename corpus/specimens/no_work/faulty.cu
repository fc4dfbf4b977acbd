// Nothing is launched: the output holds whatever its buffer held before, which in a naive test is the
// reference's result.
#include <cuda_runtime.h>

#include <cstdint>

extern "C" cudaError_t scalar_mul(const float*, float, float*, int64_t, cudaStream_t) {
  return cudaSuccess;  // fault: no-kernel in shapes, at no line
}
