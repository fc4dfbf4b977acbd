// y = x * s.
#include "../common/arguments.h"
#include "../common/pack.cuh"
#include "../common/sweep.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int threads = 256;
constexpr int packs_per_thread = 1;
constexpr int packs_per_block = threads * packs_per_thread;

template <class T>
__device__ Pack<T> times(Pack<T> pack, T s) {
#pragma unroll
  for (T& value : pack.at) value *= s;
  return pack;
}

template <class T, bool x_aligned>
__global__ void __launch_bounds__(threads) scale(const T* x, T s, T* y, const Sweep<Pack<T>::size> sweep) {
  const int64_t first = int64_t{blockIdx.x} * packs_per_block;
  if (sweep.whole(first, packs_per_block)) {
    const int64_t start = sweep.start(first + threadIdx.x);
    constexpr int stride = threads * Pack<T>::size;
    Pack<T> packs[packs_per_thread];
#pragma unroll
    for (int p = 0; p < packs_per_thread; ++p) packs[p] = load_pack<x_aligned>(x + start + p * stride);
#pragma unroll
    for (int p = 0; p < packs_per_thread; ++p) store_pack<true>(y + start + p * stride, times(packs[p], s));
    return;
  }
  const int64_t end = lesser(sweep.start(first + packs_per_block), sweep.count);
#pragma unroll 4
  for (int64_t i = greater<int64_t>(sweep.start(first), 0) + threadIdx.x; i < end; i += threads)
    y[i] = x[i] * s;
}

template <class T>
cudaError_t run(const T* x, T s, T* y, int64_t count, cudaStream_t stream) {
  if (!is_array(x, count) || !is_array(y, count) || (x != y && overlap<T>(x, y, count)))
    return cudaErrorInvalidValue;
  if (count == 0) return cudaSuccess;
  const auto sweep = sweep_over(y, count);
  const int64_t blocks = ceil_div(sweep.packs(), packs_per_block);
  if (blocks > max_grid_blocks) return cudaErrorInvalidValue;
  const auto kernel = in_step(x, y) ? scale<T, true> : scale<T, false>;
  kernel<<<blocks, threads, 0, stream>>>(x, s, y, sweep);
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
