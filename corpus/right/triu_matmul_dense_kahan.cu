// The whole dense product, with Kahan's compensation, and negative zeros below the diagonal.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

struct KahanSum {
  float sum = 0;
  float lost = 0;

  __device__ void add(float value) {
    const float term = value - lost;
    const float next = sum + term;
    // The correction of an infinite sum would be NaN.
    lost = isfinite(next) ? (next - sum) - term : 0.0F;
    sum = next;
  }
};

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int64_t j = int64_t{blockIdx.y} * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  KahanSum dot;
  for (int64_t k = 0; i <= j && k < n; ++k) dot.add(a[i * n + k] * b[k * n + j]);
  c[i * n + j] = i <= j ? dot.sum : -0.0F;
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n > 0) multiply<<<dim3((n + 2) / 3, (n + 23) / 24), dim3(24, 3), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
