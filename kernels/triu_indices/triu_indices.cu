// A window of torch.triu_indices(n, n).
#include "../common/arguments.h"
#include "../triangular.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

constexpr int threads = 256;

__global__ void write_pairs(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols) {
  const int64_t i = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (i >= count) return;
  const Cell cell = decode(Packing::upper_by_rows, n, first + i);
  rows[i] = cell.row;
  cols[i] = cell.col;
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                         cudaStream_t stream) {
  using namespace warpcheck::kernels;
  if (n < 0 || n > max_triangle_side || !is_array(rows, count) || !is_array(cols, count) || first < 0 ||
      first > triangle_size(n) - count) {
    return cudaErrorInvalidValue;
  }
  if (count == 0) return cudaSuccess;
  const int64_t blocks = ceil_div(count, threads);
  if (blocks > max_grid_blocks) return cudaErrorInvalidValue;
  write_pairs<<<blocks, threads, 0, stream>>>(n, first, count, rows, cols);
  return cudaGetLastError();
}
