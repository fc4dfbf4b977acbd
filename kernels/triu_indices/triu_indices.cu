// A window of torch.triu_indices(n, n).
#include "../common/arguments.h"
#include "../common/pack.cuh"
#include "../common/sweep.h"
#include "../triangular.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int threads = 256;
constexpr int packs_per_thread = 1;
constexpr int packs_per_block = threads * packs_per_thread;

using Indices = Pack<int64_t>;

// Decodes pairs in rising order. Only a pair in a new row costs a square root.
class Cursor {
 public:
  __device__ explicit Cursor(int64_t n) : n_(n) {}

  __device__ Cell at(int64_t index) {
    if (index >= row_end_) {
      const Cell cell = decode(Packing::upper_by_rows, n_, index);
      row_ = cell.row;
      row_end_ = index + (n_ - cell.col);
    }
    return {row_, n_ - (row_end_ - index)};
  }

 private:
  int64_t n_;
  int64_t row_ = 0;
  int64_t row_end_ = 0;  // The index of the next row's first pair.
};

template <bool cols_aligned>
__global__ void __launch_bounds__(threads)
    write_pairs(int64_t n, int64_t first, int64_t* rows, int64_t* cols, const Sweep<Indices::size> sweep) {
  // A warp's packs are consecutive, so that they mostly lie in one row.
  const int64_t first_pack = int64_t{blockIdx.x} * packs_per_block +
                             threadIdx.x / warp_size * (warp_size * packs_per_thread) +
                             threadIdx.x % warp_size;
  Cursor cursor(n);
#pragma unroll
  for (int p = 0; p < packs_per_thread; ++p) {
    const Run run = sweep.run(first_pack + p * warp_size);
    if (run.count == 0) continue;
    const Cell cell = cursor.at(first + run.first);
    if (run.count == 1) {
      rows[run.first] = cell.row;
      cols[run.first] = cell.col;
      continue;
    }
    const Cell next = cell.col + 1 < n ? Cell{cell.row, cell.col + 1} : Cell{cell.row + 1, cell.row + 1};
    store_pack<true>(rows + run.first, Indices{cell.row, next.row});
    store_pack<cols_aligned>(cols + run.first, Indices{cell.col, next.col});
  }
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                         cudaStream_t stream) {
  using namespace warpcheck::kernels;
  if (n < 0 || n > max_triangle_side || !is_array(rows, count) || !is_array(cols, count) || first < 0 ||
      first > triangle_size(n) - count || overlap(rows, cols, count)) {
    return cudaErrorInvalidValue;
  }
  if (count == 0) return cudaSuccess;
  const auto sweep = sweep_over(rows, count);
  const int64_t blocks = ceil_div(sweep.packs(), packs_per_block);
  if (blocks > max_grid_blocks) return cudaErrorInvalidValue;
  const auto kernel = in_step(rows, cols) ? write_pairs<true> : write_pairs<false>;
  kernel<<<blocks, threads, 0, stream>>>(n, first, rows, cols, sweep);
  return cudaGetLastError();
}
