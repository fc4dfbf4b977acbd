// y = x * s.
#include "../common/arguments.h"
#include "../common/pack.cuh"
#include "../common/sweep.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

// Large blocks with one pack for each thread measure fastest.
constexpr int max_threads = 512;

template <class T, bool x_aligned>
__global__ void __launch_bounds__(max_threads)
    scale(const T* x, T s, T* y, const Sweep<Pack<T>::size> sweep) {
  const Run run = sweep.run(int64_t{blockIdx.x} * max_threads + threadIdx.x);
  if (run.count < Pack<T>::size) {
    for (int64_t i = run.first; i < run.first + run.count; ++i) y[i] = x[i] * s;
    return;
  }
  Pack<T> pack = load_pack<x_aligned>(x + run.first);
#pragma unroll
  for (T& value : pack.at) value *= s;
  store_pack<true>(y + run.first, pack);
}

template <class T>
cudaError_t run(const T* x, T s, T* y, int64_t count, cudaStream_t stream) {
  if (!is_array(x, count) || !is_array(y, count) || (x != y && overlap<T>(x, y, count)))
    return cudaErrorInvalidValue;
  if (count == 0) return cudaSuccess;
  const auto sweep = sweep_over(y, count);
  const Grid grid = sweep.grid(max_threads);
  if (grid.blocks > max_grid_blocks) return cudaErrorInvalidValue;
  const auto kernel = in_step(x, y) ? scale<T, true> : scale<T, false>;
  kernel<<<grid.blocks, grid.threads, 0, stream>>>(x, s, y, sweep);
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
