// y = x * s.
#include "../common/arguments.h"
#include "../common/portable.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int threads = 256;

template <class T>
__global__ void scale(const T* x, T s, T* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

template <class T>
cudaError_t run(const T* x, T s, T* y, int64_t count, cudaStream_t stream) {
  if (!is_array(x, count) || !is_array(y, count)) return cudaErrorInvalidValue;
  if (count == 0) return cudaSuccess;
  const int64_t blocks = ceil_div(count, threads);
  if (blocks > max_grid_blocks) return cudaErrorInvalidValue;
  scale<<<blocks, threads, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  return warpcheck::kernels::run(x, s, y, count, stream);
}

cudaError_t scalar_mul_f64(const double* x, double s, double* y, int64_t count, cudaStream_t stream) {
  return warpcheck::kernels::run(x, s, y, count, stream);
}
