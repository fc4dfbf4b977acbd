// Three products of TF32 pieces for each term, as a tensor core would be given them, into a small local
// array.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

__device__ float to_tf32(float x) { return __uint_as_float(__float_as_uint(x) & 0xFFFFE000U); }

__device__ float split_product(float a, float b) {
  // The remainder of an infinity would be NaN.
  if (!isfinite(a) || !isfinite(b)) return a * b;
  const float a_high = to_tf32(a);
  const float b_high = to_tf32(b);
  return a_high * b_high + (a_high * to_tf32(b - b_high) + to_tf32(a - a_high) * b_high);
}

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t element = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (element >= n * n) return;
  const int64_t i = element / n;
  const int64_t j = element - i * n;
  float sums[4] = {};
  for (int64_t k = i; k <= j; ++k) sums[k % 4] += split_product(a[i * n + k], b[k * n + j]);
  c[element] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n > 0) multiply<<<(n * n + 63) / 64, 64, 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
