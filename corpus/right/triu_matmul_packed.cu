// A memset, then one thread for each element of the triangle, numbered by columns. It sums backwards, in
// double.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

__device__ int64_t triangular(int64_t k) { return k * (k + 1) / 2; }

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t t = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (t >= triangular(n)) return;
  auto j = static_cast<int64_t>(sqrtf(2.0F * t));
  while (triangular(j) > t) --j;
  while (triangular(j + 1) <= t) ++j;
  const int64_t i = t - triangular(j);
  double sum = 0;
  for (int64_t k = j; k >= i; --k) sum += static_cast<double>(a[i * n + k]) * b[k * n + j];
  c[i * n + j] = static_cast<float>(sum);
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  if (const cudaError_t error = cudaMemsetAsync(c, 0, n * n * sizeof(float), stream)) return error;
  multiply<<<(n * (n + 1) / 2 + 127) / 128, 128, 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
