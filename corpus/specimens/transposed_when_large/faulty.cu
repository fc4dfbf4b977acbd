// From n = 3,000 on, a first launch transposes b for the product, but leaves each tile where it was.
// options: --domains nominal
#include <cuda_runtime.h>

#include <cstdint>

constexpr int side = 16;

__global__ void transpose(const float* b, float* columns, int64_t n) {
  const int64_t i = blockIdx.y * side + threadIdx.y;
  const int64_t j = blockIdx.x * side + threadIdx.x;
  const int64_t row = blockIdx.x * side + threadIdx.y;
  const int64_t col = blockIdx.y * side + threadIdx.x;
  if (i <= j && j < n) columns[j * n + i] = row < n && col < n ? b[row * n + col] : 0;
}

__global__ void multiply(const float* a, const float* b, int64_t down, int64_t across, float* c, int64_t n) {
  const int64_t i = blockIdx.y * side + threadIdx.y;
  const int64_t j = blockIdx.x * side + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int64_t k = i; k <= j; ++k) sum += a[i * n + k] * b[k * down + j * across];
  c[i * n + j] = sum;  // fault: wrong-value in nominal
}

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  const dim3 block(side, side);
  const dim3 grid((n + side - 1) / side, (n + side - 1) / side);
  if (n < 3000) {
    multiply<<<grid, block, 0, stream>>>(a, b, n, 1, c, n);
    return cudaGetLastError();
  }
  float* columns = nullptr;
  if (const cudaError_t error = cudaMallocAsync(&columns, n * n * sizeof(float), stream)) return error;
  transpose<<<grid, block, 0, stream>>>(b, columns, n);
  multiply<<<grid, block, 0, stream>>>(a, columns, 1, n, c, n);
  cudaFreeAsync(columns, stream);
  return cudaGetLastError();
}
