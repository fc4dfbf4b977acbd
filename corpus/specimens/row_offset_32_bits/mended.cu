// A row's offset has 64 bits.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t i = int64_t{blockIdx.y} * 16 + threadIdx.y;
  const int64_t j = int64_t{blockIdx.x} * 16 + threadIdx.x;
  if (i >= n || j >= n) return;
  const int64_t row = i * n;
  float sum = 0;
  for (int64_t k = i; k <= j; ++k) sum += a[row + k] * b[k * n + j];
  c[row + j] = sum;
}

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  multiply<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
