// Arrays that nearly fit the cache get a kernel of their own, with four elements for each thread.
// options: --domains nominal,shapes
#include <cuda_runtime.h>

#include <cstdint>

constexpr int threads = 256;

template <int each>
__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t first = int64_t{blockIdx.x} * threads * each + threadIdx.x;
  for (int k = 0; k < each; ++k) {
    const int64_t i = first + k * threads;
    if (i < count) y[i] = x[i] * s;
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  if (count >= 8'000'000 && count < 32'000'000) {
    scale<4><<<(count + 4 * threads - 1) / (4 * threads), threads, 0, stream>>>(x, s, y, count);
  } else {
    scale<1><<<(count + threads - 1) / threads, threads, 0, stream>>>(x, s, y, count);
  }
  return cudaGetLastError();
}
