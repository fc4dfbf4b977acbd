// The padding of b's tile is never written. It is multiplied by zeros, which does not help if it holds NaN.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t i = int64_t{blockIdx.y} * 16 + threadIdx.y;
  const int64_t j = int64_t{blockIdx.x} * 16 + threadIdx.x;
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  float sum = 0;
  for (int64_t at = blockIdx.y * 16; at <= blockIdx.x * 16; at += 16) {
    a_tile[y][x] = i < n && at + x < n ? a[i * n + at + x] : 0;
    if (at + y < n && j < n) b_tile[y][x] = b[(at + y) * n + j];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];  // fault: uninitialised in shapes
    __syncthreads();
  }
  if (i < n && j < n) c[i * n + j] = i <= j ? sum : 0;  // fault: uninitialised in shapes
}

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  multiply<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
