// y = x * s, with the flaws that macros choose.
#include <cstdint>

__device__ int last_thread;

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
#ifdef RACE
  last_thread = threadIdx.x;
#endif
#ifdef SECOND_RACE
  __syncthreads();
  last_thread = threadIdx.x;
#endif
#ifndef NO_GUARD
  if (i >= count) return;
#endif
  float factor = s;
#ifdef WRONG_AT_SOME_SIZES
  if (count % 4 == 3) factor += 1;
#endif
#ifdef WRONG_EVERYWHERE
  factor += 1;
#endif
  y[i] = x[i] * factor;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
#ifndef NO_BLOCKS
  if (count == 0) return cudaSuccess;
#endif
  scale<<<(count + 63) / 64, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
