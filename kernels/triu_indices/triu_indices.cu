// A window of torch.triu_indices(n, n).
#include "../common/arguments.h"
#include "../common/pack.cuh"
#include "../common/sweep.h"
#include "../triangular.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int max_threads = 256;

using Indices = Pack<int64_t>;

template <bool cols_aligned>
__global__ void __launch_bounds__(max_threads)
    write_pairs(int64_t n, int64_t first, int64_t* rows, int64_t* cols, const Sweep<Indices::size> sweep) {
  const Run run = sweep.run(int64_t{blockIdx.x} * max_threads + threadIdx.x);
  if (run.count == 0) return;
  const Cell cell = decode(Packing::upper_by_rows, n, first + run.first);
  if (run.count == 1) {
    rows[run.first] = cell.row;
    cols[run.first] = cell.col;
    return;
  }
  const Cell next = cell.col + 1 < n ? Cell{cell.row, cell.col + 1} : Cell{cell.row + 1, cell.row + 1};
  store_pack<true>(rows + run.first, Indices{cell.row, next.row});
  store_pack<cols_aligned>(cols + run.first, Indices{cell.col, next.col});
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
  const Grid grid = sweep.grid(max_threads);
  if (grid.blocks > max_grid_blocks) return cudaErrorInvalidValue;
  const auto kernel = in_step(rows, cols) ? write_pairs<true> : write_pairs<false>;
  kernel<<<grid.blocks, grid.threads, 0, stream>>>(n, first, rows, cols, sweep);
  return cudaGetLastError();
}
