// c = triu(a @ b) for upper-triangular a and b.
#include "../common/arguments.h"
#include "../common/portable.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int tile = 16;

template <class T>
__global__ void multiply(const T* a, const T* b, T* c, int64_t n) {
  const int64_t i = int64_t{blockIdx.y} * tile + threadIdx.y;
  const int64_t j = int64_t{blockIdx.x} * tile + threadIdx.x;
  if (i >= n || j >= n) return;
  double sum = 0;
  for (int64_t k = i; k <= j; ++k) sum = fma(double{a[i * n + k]}, double{b[k * n + j]}, sum);
  c[i * n + j] = static_cast<T>(sum);
}

template <class T>
cudaError_t run(const T* a, const T* b, T* c, int64_t n, cudaStream_t stream) {
  if (!is_array(a, n, n) || !is_array(b, n, n) || !is_array(c, n, n)) return cudaErrorInvalidValue;
  if (n == 0) return cudaSuccess;
  const int64_t tiles = ceil_div(n, tile);
  if (tiles > 65535) return cudaErrorInvalidValue;
  multiply<<<dim3(tiles, tiles), dim3(tile, tile), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  return warpcheck::kernels::run(a, b, c, n, stream);
}

cudaError_t triu_matmul_f64(const double* a, const double* b, double* c, int64_t n, cudaStream_t stream) {
  return warpcheck::kernels::run(a, b, c, n, stream);
}
