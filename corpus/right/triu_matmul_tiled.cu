// Tiles in shared memory, with zeros past the edge. Tiles on the diagonal multiply the zeros below it too.
// Both precisions.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kTile = 16;

template <typename T>
__device__ __forceinline__ T at_or_zero(const T* matrix, int64_t row, int64_t column, int64_t n) {
  return row < n && column < n ? matrix[row * n + column] : T{0};
}

template <typename T>
__global__ void multiply(const T* a, const T* b, T* c, int64_t n) {
  __shared__ T a_tile[kTile][kTile + 1];
  __shared__ T b_tile[kTile][kTile + 1];
  const int64_t i = int64_t{blockIdx.y} * kTile + threadIdx.y;
  const int64_t j = int64_t{blockIdx.x} * kTile + threadIdx.x;
  T sum = 0;
  for (int64_t tile = blockIdx.y; tile <= blockIdx.x; ++tile) {
    a_tile[threadIdx.y][threadIdx.x] = at_or_zero(a, i, tile * kTile + threadIdx.x, n);
    b_tile[threadIdx.y][threadIdx.x] = at_or_zero(b, tile * kTile + threadIdx.y, j, n);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kTile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  if (i < n && j < n) c[i * n + j] = i <= j ? sum : T{0};
}

template <typename T>
cudaError_t launch(const T* a, const T* b, T* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  const auto tiles = static_cast<unsigned>((n + kTile - 1) / kTile);
  multiply<<<dim3(tiles, tiles), dim3(kTile, kTile), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  return launch(a, b, c, n, stream);
}

extern "C" cudaError_t triu_matmul_f64(const double* a, const double* b, double* c, int64_t n,
                                       cudaStream_t stream) {
  return launch(a, b, c, n, stream);
}
